#!/usr/bin/env bash
# The tests that take too long for .ci/run: every fault of Codebolt's contracts, both kinds of install, published adapters, and the real CLIs.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PWD/.tools/bin:$PATH"

ci/install-tools.sh cargo-llvm-cov llvm bubblewrap
cargo test --test cli -- --ignored ::slow_
cargo run --quiet -- verify --strict --install --clause reproduced
