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
  verify:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        # Spread a large registry with [1/3, 2/3, 3/3].
        partition: [1/1]
    runs-on: ${{ matrix.os }}
    # clausal has not been tried on macOS and Windows, so their jobs only inform.
    continue-on-error: ${{ matrix.os != 'ubuntu-latest' }}
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: read # to see who has approved
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: true
      - name: Let bubblewrap confine the providers
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - id: tools
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/tools
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('.github/workflows/gate.yml') }}
      - if: steps.tools.outputs.cache-hit != 'true'
        run: __INSTALL_YAML__
        env:
          CARGO_INSTALL_ROOT: ${{ runner.temp }}/tools
      - if: steps.tools.outputs.cache-hit != 'true'
        run: cargo install --locked --root "$RUNNER_TEMP/tools" cargo-llvm-cov
      # Before any provider has run.
      - if: steps.tools.outputs.cache-hit != 'true'
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/tools
          key: ${{ steps.tools.outputs.cache-primary-key }}
      # Away from any rust-toolchain.toml, as clausal builds with the default toolchain.
      - run: rustup component add llvm-tools
        working-directory: ${{ runner.temp }}
      - id: event
        run: PATH="$RUNNER_TEMP/tools/bin:$PATH" clausal ci-event >>"$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}
      - run: |
          PATH="$RUNNER_TEMP/tools/bin:$PATH"
          clausal ci --changed-since "$BASE" --partition "$PARTITION" ${APPROVED:+--approved}
        env:
          BASE: ${{ steps.event.outputs.base }}
          APPROVED: ${{ steps.event.outputs.approved == 'true' || '' }}
          PARTITION: ${{ matrix.partition }}
          # Where a runner cannot confine. It is thrown away, and holds no secret.
          CLAUSAL_ALLOW_UNCONFINED: ${{ runner.os != 'Linux' }}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ strategy.job-index }}-${{ matrix.os }}
          path: target/reports

  # The one job to require. It always runs, because GitHub counts a skipped job as a success.
  gate:
    if: always()
    needs: verify
    runs-on: ubuntu-latest
    steps:
      - run: test "$RESULTS" = "success"
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
