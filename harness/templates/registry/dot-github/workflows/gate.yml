name: gate

# Never pull_request_target: this runs a stranger's code. No path filter either, as a skipped check blocks the merge.
on: pull_request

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
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
          submodules: true
      - name: Let bubblewrap confine the providers
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: __INSTALL_YAML__
      - run: rustup component add llvm-tools && cargo install --locked cargo-llvm-cov
      - run: bash ci/gate.sh
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          PARTITION: ${{ matrix.partition }}
          # macOS and Windows cannot confine. These runners are thrown away, and hold no secret.
          CLAUSAL_ALLOW_UNCONFINED: "1"
      - uses: actions/upload-artifact@v6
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
      - run: test "$RESULT" = success
        env:
          RESULT: ${{ needs.verify.result }}
