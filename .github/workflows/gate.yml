name: gate

# Never pull_request_target: this runs a stranger's code. No path filter either, as a skipped check blocks the merge.
on:
  pull_request:
  pull_request_review:
    types: [submitted, dismissed]
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  providers:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    # clausal has not been tried on macOS and Windows, so their jobs only inform.
    continue-on-error: ${{ matrix.os != 'ubuntu-latest' }}
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: read # to see who has approved
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./ci # zizmor: ignore[self-repository] actionlint knows no other form
        with:
          artifact: reports-${{ matrix.os }}

  harness:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Let bubblewrap confine the providers and the CLIs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # A newer Clippy brings new warnings.
      - run: rustup toolchain install 1.95.0 --component clippy,rustfmt && rustup default 1.95.0
      - run: .ci/run

  # The one job to require. It always runs, because GitHub counts a skipped job as a success.
  gate:
    if: always()
    needs: [providers, harness]
    runs-on: ubuntu-latest
    steps:
      - run: test "$RESULTS" = "success success"
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
