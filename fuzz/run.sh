#!/usr/bin/env bash
# Fuzzes the capture loader and the protocol, each for so many seconds. Needs cargo-fuzz and a C++ compiler.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:-120}

mkdir -p corpus/captures corpus/protocol
cp ../harness/src/parser_fuzz/messages.jsonl corpus/protocol/
for meta in ../providers-under-test/*/captures/{hello,resume,tool-notice}.meta.json; do
  [ -f "$meta" ] || continue
  { cat "$meta" && printf '\034' && cat "${meta%.meta.json}".stdout.*; } >"corpus/captures/${meta//[.\/]/_}"
done
for target in captures protocol; do
  # The code under test forbids `unsafe`, so a sanitizer would only slow it down.
  cargo fuzz run --fuzz-dir . --sanitizer none --codegen-units 16 "$target" -- -max_total_time="$seconds" -max_len=8192
done
