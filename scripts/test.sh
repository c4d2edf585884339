#!/usr/bin/env bash
# Arguments go to vitest: npm test -- contract-tests/targets/native-pg
. "$(dirname "$0")/toolchain.sh"
need_postgres
need_chromium

# Whatever the tests leave goes with this folder, also after Ctrl-C. The path is short, as sockets need.
TMPDIR=$(mktemp -d /tmp/settleq-XXXXXX)
export TMPDIR
# Under root, PostgreSQL runs as another user.
chmod 711 "$TMPDIR"

clean_up() {
  for pid_file in "$TMPDIR"/settleq-pg-*/data/postmaster.pid; do
    [ -f "$pid_file" ] && kill -QUIT "$(head -n 1 "$pid_file")" 2>/dev/null || true
  done
  rm -rf "$TMPDIR"
}
trap clean_up EXIT

vitest run "$@"
