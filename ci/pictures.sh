#!/usr/bin/env bash
# Makes the manual's pictures from clausal's real output. It needs Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
CLAUSAL_BLESS=1 cargo test --test cli pictures::

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/providers-under-test"
cp -R providers-under-test/{aider,claude,codex,gemini} "$scratch/providers-under-test"
cd "$scratch"
sed -i 's/turn.session_id = .*;/turn.session_id = None;/' providers-under-test/gemini/src/lib.rs
"$root/target/debug/clausal" check --report html=report.html >/dev/null || [[ $? == 1 ]]

flags=(--headless --hide-scrollbars --disable-background-networking --user-data-dir=profile "--window-size=1000,920")
[[ $EUID != 0 ]] || flags+=(--no-sandbox)
chromium "${flags[@]}" --screenshot="$root/docs/pictures/report.png" report.html
