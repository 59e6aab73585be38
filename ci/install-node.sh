#!/usr/bin/env bash
# Installs the packages that build, test and lint the TypeScript provider. They go in node_modules, where Node looks.
set -euo pipefail
cd "$(dirname "$0")/.."

command -v npm >/dev/null || {
  echo "npm is not installed: install Node 20.19 or later" >&2
  exit 1
}
stamp=node_modules/.installed-from.json
cmp -s package-lock.json "$stamp" && exit 0
npm ci --ignore-scripts --no-audit --no-fund
cp package-lock.json "$stamp"
