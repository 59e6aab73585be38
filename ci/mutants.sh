#!/usr/bin/env bash
# Measures what the contract misses: mutates each Rust provider, with `clausal check` as its only test, and
# again with a plain replay of its own captures. It is too slow for CI.
#
# usage: [CLAUSAL=built-command] ci/mutants.sh [PROVIDER…]
# needs: cargo install cargo-mutants --locked --version 27.1.0
set -euo pipefail
cd "$(dirname "$0")/.."

least_percent=88
providers=("$@")
[ $# -gt 0 ] || providers=(aider claude codex copilot gemini kimi opencode pi)
if ! command -v cargo-mutants >/dev/null; then
  echo "cargo-mutants is missing: cargo install cargo-mutants --locked --version 27.1.0" >&2
  exit 3
fi

results=$PWD/target/mutants
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$results" "$scratch/providers-under-test"
[[ -n ${CLAUSAL:-} ]] || cargo build --quiet --release --bin clausal
cp "${CLAUSAL:-target/release/clausal}" "$scratch/clausal"
cp -R kit "$scratch/kit"
export CLAUSAL=$scratch/clausal CARGO_TARGET_DIR=$results/build CARGO_PROFILE_DEV_DEBUG=false

for provider in "${providers[@]}"; do
  copy=$scratch/providers-under-test/$provider
  cp -R "providers-under-test/$provider" "$copy"
  rm -rf "$copy/tests" "$copy/target"
  mkdir "$copy/tests"
  # A provider has code for old releases too, so it is held to all, and a baseline excuses the arguments that they lack.
  # The oldest codex is left out: the wrong token counts that are known for it would excuse those of a mutant.
  range=$([[ $provider == codex ]] && echo '>=0.142' || echo '*')
  { echo "{\"cliVersions\": \"$range\"," && tail -n +2 "providers-under-test/$provider/meta.json"; } >"$copy/meta.json"
  cp ci/mutants/contract.rs "$copy/tests"
  { echo "use ${provider//-/_}::PROVIDER;" && cat ci/mutants/replay.rs; } >"$copy/tests/replay.rs"
done

(cd "$scratch" && touch clausal.toml && "$CLAUSAL" check --write-baseline >/dev/null)

for test in contract replay; do
  for provider in "${providers[@]}"; do
    status=0
    mkdir -p "$results/$test/$provider"
    cargo mutants --dir "$scratch/providers-under-test/$provider" --in-place --output "$results/$test/$provider" \
      --timeout 600 --cargo-arg "--test=$test" >"$results/$test/$provider/log" 2>&1 || status=$?
    # 2 and 3 only say that some mutants survived or timed out.
    if [[ $status != [023] ]]; then
      cat "$results/$test/$provider/log" >&2
      exit 3
    fi
  done
done

# Lists the mutants that had one of these outcomes under a test.
mutants() {
  local test=$1 provider outcome
  shift
  for provider in "${providers[@]}"; do
    for outcome in "$@"; do
      sed "s|^|$provider/|" "$results/$test/$provider/mutants.out/$outcome.txt"
    done
  done
}

# A provider that withdraws a claim, or returns no reply at all, is still correct, so those mutants are counted apart.
faults() {
  mutants "$@" | sed '/delete field .* from struct Capabilities/d; /replace reply -> .* with None/d'
}

faults contract missed timeout | sed 's/^/missed: /'
for test in contract replay; do
  echo "$test: caught $(faults "$test" caught | wc -l) of $(faults "$test" caught missed timeout | wc -l)," \
    "or $(mutants "$test" caught | wc -l) of $(mutants "$test" caught missed timeout | wc -l) with those that only withdraw something"
done
[ $((100 * $(faults contract caught | wc -l))) -ge $((least_percent * $(faults contract caught missed timeout | wc -l))) ]
