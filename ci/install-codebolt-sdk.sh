#!/usr/bin/env bash
# Installs Codebolt's SDK for the agent that is built on it. Its install scripts are not run.
set -euo pipefail
cd "$(dirname "$0")/../providers-under-test/sdk-agent"

if ! command -v npm >/dev/null; then
  echo "Codebolt's SDK comes from npm: install Node 20.19 or later" >&2
  exit 3
fi
if ! cmp -s package-lock.json node_modules/.installed-from.json; then
  npm ci --ignore-scripts --no-audit --no-fund
  cp package-lock.json node_modules/.installed-from.json
fi
