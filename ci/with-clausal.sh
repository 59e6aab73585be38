#!/usr/bin/env bash
# Builds clausal from this checkout, and runs a command in the current folder with it and the installed tools on PATH.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Built from its own folder, so that the Cargo settings of the registry under test do not apply.
(cd "$root" && cargo build --locked --package clausal --target-dir target)
PATH="$root/target/debug:$root/.tools/bin:$PATH" exec "$@"
