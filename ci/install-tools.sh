#!/usr/bin/env bash
# Installs those of the named tools that are missing, with their programs in .tools/bin.
#
#   install-tools.sh [cargo-llvm-cov] [llvm] [actionlint] [shellcheck] [chromium] [bubblewrap] [strace] [python]    (default: all)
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
install_llvm() {
  local major
  major=$(rustc -vV | sed -nE 's/^LLVM version: ([0-9]+).*/\1/p')
  has "llvm-cov-$major" || has "$(rustc --print target-libdir)/../bin/llvm-cov" ||
    from_debian "llvm-$major" || rustup component add llvm-tools
}

install_chromium() {
  has chromium || { has google-chrome && ln -sf "$(command -v google-chrome)" "$tools/bin/chromium"; } ||
    from_debian chromium
}

install_python_tools() {
  python3 -m venv "$tools/python" &&
    "$tools/python/bin/pip" install --quiet --only-binary :all: ruff==0.17.8 mypy==2.5.0 pytest==9.2.0 &&
    ln -sf "$tools"/python/bin/{ruff,mypy,pytest} "$tools/bin"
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
    python) [[ -e $tools/bin/pytest ]] || install_python_tools ;;
    *)
      echo "unknown tool: $1" >&2
      exit 2
      ;;
  esac
}

[[ $# -gt 0 ]] || set -- cargo-llvm-cov llvm actionlint shellcheck chromium bubblewrap strace python
for tool in "$@"; do
  if ! install "$tool"; then
    echo "cannot install $tool: install it yourself, and put it on PATH" >&2
    exit 3
  fi
done
