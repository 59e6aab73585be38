#!/usr/bin/env bash
# Type-checks clausal for macOS and Windows. The features that compile C are left out, as they need those systems' SDKs.
set -euo pipefail
cd "$(dirname "$0")/.."
targets=(aarch64-apple-darwin x86_64-pc-windows-msvc)
rust=$PWD/.tools/rust

if command -v micromamba >/dev/null; then
  [[ -x $rust/bin/cargo ]] ||
    micromamba create --yes --quiet --prefix "$rust" --channel conda-forge rust=1.96.0 "${targets[@]/#/rust-std-}"
  PATH="$rust/bin:$PATH"
  export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
else
  rustup target add "${targets[@]}"
fi
cargo check --locked --target-dir target/platforms --package clausal --no-default-features --features record,websocket \
  "${targets[@]/#/--target=}"
