#!/usr/bin/env bash
# Runs `clausal drift` on each provider whose record.toml names its CLI's package, with that CLI's newest release.
# Arguments name the providers' folders; by default, all.
set -euo pipefail
shopt -s nullglob

folders=("$@")
[[ $# -gt 0 ]] || folders=(providers-under-test/* providers/*)

named=()
for folder in "${folders[@]}"; do
  [[ -f $folder/record.toml ]] || continue
  if grep -qE '^ *(package|extends) *=' "$folder/record.toml"; then
    named+=("$folder")
  else
    echo "$folder: skipped, as its record.toml names no package" >&2
  fi
done

if [[ ${#named[@]} == 0 ]]; then
  echo "no record.toml names a package, so there is nothing to compare" >&2
  exit 2
fi
exec clausal drift --release latest "${named[@]}"
