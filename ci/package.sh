#!/usr/bin/env bash
# Builds, for this machine, a wheel, two npm packages and an archive of the plain program, all in DIR.
#
# usage: [CLAUSAL_SOURCE_URL=git-url] ci/package.sh DIR [FLAG OF MATURIN…]    (default: --release)
set -euo pipefail
if [[ $# == 0 || $1 == -* ]]; then
  echo "usage: ci/package.sh DIR [FLAG OF MATURIN…]" >&2
  exit 2
fi
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
[[ $# != 0 ]] || set -- --release
root=$(cd "$(dirname "$0")/.." && pwd)
PATH="$root/.tools/bin:$PATH"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$root/ci/install-tools.sh" maturin
(cd "$root/packages/python" && maturin build --locked --strip --out "$scratch/wheel" "$@")
cp "$scratch"/wheel/*.whl "$out"

# Every package holds the very program that the wheel holds.
python3 -m zipfile --extract "$scratch"/wheel/*.whl "$scratch/wheel"
mkdir -p "$scratch/platform/bin"
cp "$scratch"/wheel/*.data/scripts/clausal* "$scratch/platform/bin"
chmod +x "$scratch"/platform/bin/*
version=$("$scratch/platform/bin/clausal" --version | cut -d ' ' -f 2)
read -r os cpu < <(node --print '[process.platform, process.arch].join(" ")')
cp -R "$root/packages/npm" "$scratch/launcher"
for package in platform launcher; do cp "$root"/LICENSE-* "$root/README.md" "$scratch/$package"; done

cd "$scratch/platform"
tar czf "$out/clausal-$version-$os-$cpu.tar.gz" LICENSE-* -C bin "$(ls bin)"
echo '{"license": "MIT OR Apache-2.0", "preferUnplugged": true}' >package.json
npm pkg set name="clausal-$os-$cpu" version="$version" "os[0]=$os" "cpu[0]=$cpu"
npm pack --silent --pack-destination "$out"

cd "$scratch/launcher"
npm pkg set version="$version"
# npm fetches no optional peer, so nothing comes from a registry, where these names are not ours.
for platform in linux-x64 linux-arm64 darwin-x64 darwin-arm64 win32-x64; do
  npm pkg set "peerDependencies.clausal-$platform=$version"
  npm pkg set --json "peerDependenciesMeta.clausal-$platform.optional=true"
done
npm pack --silent --pack-destination "$out"
