#!/usr/bin/env bash
. "$(dirname "$0")/toolchain.sh"
need_postgres
has redis-server || from_debian redis-server || ask_for 'Redis, with redis-server on PATH'
[ bench/node_modules/.package-lock.json -nt bench/package-lock.json ] ||
  npm ci --prefix bench --ignore-scripts --no-audit --no-fund >&2
exec node --import ./scripts/from-source.js bench/main.ts "$@"
