# Sourced by every script. Moves to the project's root, and provides Node, the packages and the generated modules.
# A script that needs more then calls need_postgres or need_chromium.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export PATH="$PWD/.toolchain/node/bin:$PWD/.toolchain/postgresql/bin:$PWD/node_modules/.bin:$PATH"
export WRANGLER_SEND_METRICS=false WRANGLER_HIDE_BANNER=true CLOUDFLARE_CF_FETCH_ENABLED=false AWS_EC2_METADATA_DISABLED=true

has() { command -v "$1" >/dev/null; }

from_conda() {
  has micromamba && echo "Installing $2 from conda-forge into .toolchain/$1" >&2 &&
    micromamba create -q -y -p "$PWD/.toolchain/$1" -c conda-forge "$2" >&2 && hash -r
}

from_debian() {
  [ "$(id -u)" = 0 ] && has apt-get && echo "Installing Debian's $1" >&2 &&
    apt-get -qq update >&2 && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$1" >&2
}

ask_for() {
  echo "Install $1, then run this again." >&2
  exit 1
}

# The library runs on Node 20. wrangler, vitest and running TypeScript from source need more.
node_will_do() {
  has node && node -e '
    const [major, minor] = process.versions.node.split(".").map(Number)
    process.exit(major >= 24 || (major === 22 && minor >= 19) ? 0 : 1)'
}

packages_match_lock() {
  [ -f node_modules/.package-lock.json ] && node -e '
    const installed = require("./node_modules/.package-lock.json").packages
    const matches = ([path, { version, optional }]) =>
      installed[path] ? installed[path].version === version : path === "" || optional
    process.exit(Object.entries(require("./package-lock.json").packages).every(matches) ? 0 : 1)'
}

# Looks where test/support/postgres-server.ts does.
postgres_will_do() {
  local initdb
  for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb; do
    [ -x "$initdb" ] && [[ $("$initdb" --version) =~ \)\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 15)) &&
      PATH="$PATH:$(dirname "$initdb")" && return
  done
  return 1
}

need_postgres() {
  postgres_will_do || { from_debian postgresql && postgres_will_do; } || from_conda postgresql postgresql ||
    ask_for 'PostgreSQL 15 or later, with initdb on PATH'
}

need_chromium() { has chromium || from_debian chromium || ask_for 'Chromium, with chromium on PATH'; }

node_will_do || from_conda node nodejs=24 || ask_for 'Node.js 24 (or 22.19 or later)'
packages_match_lock || npm ci --include=dev --ignore-scripts --no-audit --no-fund >&2
node scripts/generate.js
