#!/usr/bin/env bash
# Runs the reference Worker in wrangler dev. Arguments go to wrangler.
. "$(dirname "$0")/toolchain.sh"
[ -n "${DATABASE_URL:-}" ] || need_postgres
exec node --import ./scripts/from-source.js scripts/dev-worker.js "$@"
