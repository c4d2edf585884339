#!/usr/bin/env bash
# Installs the package as its users do, on each supported Node, and runs what they would run.
. "$(dirname "$0")/toolchain.sh"
need_postgres

find_node() {
  local node
  for node in $(type -ap node) "$PWD/.toolchain/node$1/bin/node"; do
    [[ -x $node && $("$node" --version) == v$1.* ]] && echo "$node" && return
  done
  return 1
}

for major in 20 22 24; do
  find_node $major >/dev/null || from_conda "node$major" "nodejs=$major" || ask_for "Node.js $major, on PATH"
  export "NODE_$major=$(find_node $major)"
done

exec vitest run --config test/install/vitest.config.ts "$@"
