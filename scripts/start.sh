#!/usr/bin/env bash
# Runs the reference application on Node. The environment overrides every default.
. "$(dirname "$0")/toolchain.sh"
exec node --import ./scripts/from-source.js scripts/start.js
