#!/usr/bin/env bash
# Installs those of the named tools that are missing, with their programs in .tools/bin.
#
#   install-tools.sh [cargo-llvm-cov] [llvm] [actionlint] [shellcheck] [chromium] [bubblewrap] [strace] [python]
#                    [maturin]    (default: all)
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
mkdir -p "$tools/bin"
PATH="$tools/bin:$PATH"

has() { command -v "$1" >/dev/null; }

from_conda() {
  has micromamba &&
    micromamba create --yes --quiet --prefix "$tools/$1" --channel conda-forge "$1" &&
    ln -sf "$tools/$1/bin/$1" "$tools/bin/$1"
}

from_debian() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [[ $EUID == 0 ]] || as_root=(sudo --non-interactive "${as_root[@]}")
  has apt-get &&
    "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "$1"
}

# Only the LLVM release that rustc was built with reads its profiles.
install_llvm() (
  # Away from any rust-toolchain.toml, as clausal builds with the default toolchain.
  cd "${TMPDIR:-/tmp}"
  major=$(rustc -vV | sed -nE 's/^LLVM version: ([0-9]+).*/\1/p')
  has "llvm-cov-$major" || has "$(rustc --print target-libdir)/../bin/llvm-cov" ||
    from_debian "llvm-$major" || rustup component add llvm-tools
)

install_chromium() {
  has chromium || { has google-chrome && ln -sf "$(command -v google-chrome)" "$tools/bin/chromium"; } ||
    from_debian chromium
}

# The first argument is a name for the environment, and the others are packages, each with a program of its own name.
from_pypi() {
  local environment=$tools/$1 package
  shift
  python3 -m venv "$environment" || return
  [[ -d $environment/bin ]] && environment+=/bin || environment+=/Scripts
  "$environment/pip" install --quiet --only-binary :all: "$@" || return
  for package in "$@"; do ln -sf "$environment/${package%%[[=]*}" "$tools/bin"; done
}

install() {
  case $1 in
    cargo-llvm-cov) has "$1" || from_conda "$1" || cargo install --locked --root "$tools" "$1" ;;
    llvm) install_llvm ;;
    actionlint)
      has "$1" || from_conda "$1" || GOBIN="$tools/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      ;;
    shellcheck) has "$1" || from_conda "$1" || from_debian "$1" ;;
    bubblewrap) has bwrap || from_debian "$1" ;;
    strace) has "$1" || from_debian "$1" ;;
    chromium) install_chromium ;;
    python) [[ -e $tools/bin/zizmor ]] || from_pypi python ruff==0.17.8 mypy==2.5.0 pytest==9.2.0 zizmor==1.33.1 ;;
    maturin) has "$1" || from_pypi "$1" maturin==1.17.1 ;;
    *)
      echo "unknown tool: $1" >&2
      exit 2
      ;;
  esac
}

[[ $# -gt 0 ]] || set -- cargo-llvm-cov llvm actionlint shellcheck chromium bubblewrap strace python maturin
for tool in "$@"; do
  if ! install "$tool"; then
    echo "cannot install $tool: install it yourself, and put it on PATH" >&2
    exit 3
  fi
done
