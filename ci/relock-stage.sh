#!/usr/bin/env bash
# Rewrites the lockfile that ships with the harness. Run it when the kit's dependencies change.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
files=$root/harness/stage
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp -R "$root/kit" "$files/guard" "$files/serve" "$stage"
mkdir -p "$stage/provider/src"
touch "$stage/provider/src/lib.rs"
cp "$files/provider.toml" "$stage/provider/Cargo.toml"
for member in guard serve; do mv "$stage/$member/Cargo.toml.in" "$stage/$member/Cargo.toml"; done
cat "$files/sealed.toml" "$files/profile.toml" >"$stage/Cargo.toml"

# Starting from the workspace's own versions lets one download serve both.
cp "$root/Cargo.lock" "$stage"
(cd "$stage" && cargo metadata --format-version 1 >/dev/null)
cp "$stage/Cargo.lock" "$files/Cargo.lock.in"
