#!/usr/bin/env bash
# Holds ./dialogues.json to the schemas of ACP and of `codex app-server`, which it installs in this folder.
set -euo pipefail

npm install --prefix . --ignore-scripts --no-audit --no-fund --silent @agentclientprotocol/sdk@2.14.0 @openai/codex@0.177.3
python3 -m venv .venv
.venv/bin/pip install --quiet --only-binary :all: jsonschema==4.26.0
mkdir home
bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs "$HOME" --bind "$PWD" "$PWD" \
  --clearenv --setenv PATH "$PATH" --setenv HOME "$PWD/home" \
  node_modules/.bin/codex app-server generate-json-schema --experimental --out app-server
.venv/bin/python "$(dirname "$0")/validate.py"
