name: clausal
description: Holds a registry's providers to their contract, 80% coverage, a byte-for-byte rebuild and the index

inputs:
  changed-since:
    description: Check and review only what changed since this commit. Needs a checkout with fetch-depth 0. Empty checks all.
    default: ${{ github.event.pull_request.base.sha }}
  partition:
    description: K/N, to check one share of the providers
    default: ""
  working-directory:
    description: The registry's root
    default: .
  artifact:
    description: Upload the JUnit, HTML and Markdown reports under this name, which must differ between jobs
    default: ""

runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/install-tools.sh" cargo-llvm-cov llvm
    - if: runner.os == 'Linux'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install-tools.sh" bubblewrap
    - if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore -w kernel.apparmor_restrict_unprivileged_userns=0
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/gate.sh"
      env:
        BASE: ${{ inputs.changed-since }}
        PARTITION: ${{ inputs.partition }}
        REPORTS: ${{ runner.temp }}/clausal-reports
        # macOS and Windows cannot confine. GitHub's own runners are thrown away, and a self-hosted one is not.
        CLAUSAL_ALLOW_UNCONFINED: ${{ runner.environment == 'github-hosted' || env.CLAUSAL_ALLOW_UNCONFINED }}
    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() && inputs.artifact != '' }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/clausal-reports
