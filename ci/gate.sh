#!/usr/bin/env bash
# The gate script that `clausal init` gives a registry, run with this checkout's clausal. Its options are at its top.
set -euo pipefail
ci=$(cd "$(dirname "$0")" && pwd)
exec bash "$ci/with-clausal.sh" bash "$ci/../harness/templates/registry/ci/gate.sh" "$@"
