#!/usr/bin/env bash
# Formats, lints and type checks: all Rust, the TypeScript, JavaScript and Python, the scripts and the workflows.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
PATH="$root/.tools/bin:$PATH"

cargo fmt --all --check
git ls-files -z '*.rs' | xargs -0 rustfmt --edition 2024 --check
cargo clippy --locked --workspace --all-targets -- -D warnings
# The features that a registry takes.
cargo clippy --locked --package clausal --no-default-features --features javascript,websocket -- -D warnings

# Providers and fixtures are no members of the workspace. One target folder compiles their dependencies once.
clippy() { CARGO_TARGET_DIR=$root/target/providers cargo clippy --manifest-path "$1" --all-targets -- -D warnings; }
for manifest in providers-under-test/*/Cargo.toml examples/*/Cargo.toml; do
  cargo fmt --manifest-path "$manifest" --check
  clippy "$manifest"
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ln -s "$root/kit" "$scratch/kit"
while IFS= read -r manifest; do
  crate=$scratch/crates/$(dirname "$manifest" | tr / -)
  mkdir -p "$scratch/crates"
  cp -R "$(dirname "$manifest")" "$crate"
  mv "$crate/Cargo.toml.in" "$crate/Cargo.toml"
  clippy "$crate/Cargo.toml"
done < <(git ls-files 'fixtures/*/Cargo.toml.in')
cp -R providers-under-test/codex "$scratch/crates/mutated"
cp ci/mutants/contract.rs "$scratch/crates/mutated/tests/contract.rs"
{ echo "use codex::PROVIDER;" && cat ci/mutants/replay.rs; } >"$scratch/crates/mutated/tests/replay.rs"
clippy "$scratch/crates/mutated/Cargo.toml"
# Nothing is linked, so libFuzzer need not be compiled.
CUSTOM_LIBFUZZER_PATH=$scratch/libfuzzer.a clippy fuzz/Cargo.toml
clippy-driver --edition 2024 --emit metadata --out-dir "$scratch" -D warnings fixtures/trespasser.rs

npm run --silent typecheck
npm run --silent lint
ruff format --check
ruff check
git ls-files -z '*.py' | xargs -0 mypy
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
actionlint
zizmor --offline --quiet .github/workflows ci/action.yml
