#!/usr/bin/env bash
# Installs bubblewrap, and the releases of the agent CLIs that the captures were recorded with.
# Their programs are then in .tools/clis/node_modules/.bin.
set -euo pipefail
ci=$(cd "$(dirname "$0")" && pwd)
clis=$ci/../.tools/clis

releases=(
  @anthropic-ai/claude-code@2.1.358
  @google/gemini-cli@0.72.0
  @openai/codex@0.177.3
  opencode-ai@1.19.5
)

bash "$ci/install-tools.sh" bubblewrap

mkdir -p "$clis"
if [[ $(cat "$clis/installed" 2>/dev/null) != "${releases[*]}" ]]; then
  npm install --prefix "$clis" --save-exact --ignore-scripts --no-audit --no-fund "${releases[@]}"
  # These two put their programs in place with an install script. The other scripts only compile optional parts.
  npm rebuild --prefix "$clis" --ignore-scripts=false @anthropic-ai/claude-code opencode-ai
  echo "${releases[*]}" >"$clis/installed"
fi
