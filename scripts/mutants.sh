#!/usr/bin/env bash
# Plants faults in a temporary copy, one at a time, and fails unless a test catches each.
. "$(dirname "$0")/toolchain.sh"
need_postgres

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R src examples migrations scripts test contract-tests package.json tsconfig*.json vitest.config.ts wrangler*.toml "$copy"
ln -s "$PWD/node_modules" "$copy/node_modules"
node scripts/mutants.js "$copy"
