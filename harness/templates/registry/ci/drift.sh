#!/usr/bin/env bash
# Installs the newest release of each CLI that a record.toml names, and runs `clausal drift` on those providers.
# Arguments name the providers' folders; by default, all.
set -euo pipefail
shopt -s nullglob

folders=("$@")
[[ $# -gt 0 ]] || folders=(providers-under-test/* providers/*)

clis=$(mktemp -d)
trap 'rm -rf "$clis"' EXIT

status=0
found=0
for folder in "${folders[@]}"; do
  [[ -f $folder/record.toml ]] || continue
  package=$(sed -nE "s/^ *package *= *[\"']npm:((@[a-z0-9][a-z0-9._-]*\/)?[a-z0-9][a-z0-9._-]*)[\"'@].*/\1/p" "$folder/record.toml")
  if [[ -z $package ]]; then
    echo "$folder: skipped, as its record.toml names no npm package" >&2
    continue
  fi
  found=1
  # Some CLIs put their program in place with an install script.
  # One broken release must not hide what the other CLIs changed.
  npm install --prefix "$clis" --ignore-scripts=false --no-audit --no-fund "$package@latest" &&
    PATH="$clis/node_modules/.bin:$PATH" clausal drift "$folder" || status=$?
done

if [[ $found == 0 ]]; then
  echo "no record.toml names an npm package, so there is nothing to compare" >&2
  exit 2
fi
exit "$status"
