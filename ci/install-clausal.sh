#!/usr/bin/env bash
# Puts clausal in .tools/bin, unless it is there: the file that BINARY names, or else a build of this checkout.
# With --key it only prints a digest of what that build reads, for a cache.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$root/.tools/bin"
[[ -z ${BINARY:-} || $# != 0 ]] || cp "$BINARY" "$root/.tools/bin"

# From its own folder, so that the Cargo settings of the registry under test do not apply.
cd "$root"
if [[ ${1:-} == --key ]]; then
  find Cargo.* catalog categories clauses harness kit ci -type f | LC_ALL=C sort |
    git hash-object --no-filters --stdin-paths | git hash-object --stdin
elif [[ ! -x .tools/bin/clausal ]]; then
  cargo install --locked --debug --path harness --target-dir target --root .tools
fi
