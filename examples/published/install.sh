#!/usr/bin/env bash
# Installs the adapters, and runs none of their code.
set -euo pipefail
cd "$(dirname "$0")"

npm install --ignore-scripts --omit=optional --no-package-lock --no-audit --no-fund
python3 -m venv .venv
.venv/bin/pip install --quiet --only-binary :all: --requirement requirements.txt

# The glue takes only `serve` from clausal's packages, so their sources will do.
packages=../../packages
rm -rf node_modules/clausal
cp -R "$packages/npm" node_modules/clausal
cp -R "$packages/python/clausal" .venv/lib/python*/site-packages
