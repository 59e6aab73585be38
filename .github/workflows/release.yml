name: release

# It attaches the packages to a draft, and publishes to no registry.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # On Linux, Zig links against an old glibc, so that the program runs on older systems too.
      - run: |
          flags=(--release)
          if [[ $RUNNER_OS == Linux ]]; then
            python3 -m venv "$RUNNER_TEMP/zig" && "$RUNNER_TEMP/zig/bin/pip" install ziglang==0.14.1
            export CARGO_ZIGBUILD_PYTHON_PATH=$RUNNER_TEMP/zig/bin/python
            flags+=(--zig --compatibility manylinux_2_28)
          fi
          CLAUSAL_SOURCE_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY#$GITHUB_SHA" ci/package.sh target/packages "${flags[@]}"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: packages-${{ matrix.os }}
          path: target/packages

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write # to make the release
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          path: packages
          merge-multiple: true
      - run: |
          cd packages
          sums=$(sha256sum -- *)
          echo "$sums" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." -- *
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
