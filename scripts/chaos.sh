#!/usr/bin/env bash
. "$(dirname "$0")/toolchain.sh"
need_postgres
exec node --import ./scripts/from-source.js chaos/main.ts "$@"
