name: clausal
description: Checks the adapters of a project, or holds a registry's providers to all that a pull request must pass

inputs:
  changed-since:
    description: Check and review only what changed since this commit. Needs a checkout with fetch-depth 0. Empty checks all.
    default: event
  partition:
    description: K/N, to check one share of the providers
    default: ""
  working-directory:
    description: The registry's root
    default: .
  artifact:
    description: Upload the JUnit, HTML and Markdown reports under this name, which must differ between jobs
    default: ""
  binary:
    description: The path of a built clausal. Without it, the action builds one and caches that
    default: ""
  token:
    description: To ask who has approved the pull request. It needs `pull-requests` to be readable
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: key
      shell: bash
      run: |
        echo "key=clausal-$RUNNER_OS-$RUNNER_ARCH-$(bash "$GITHUB_ACTION_PATH/install-clausal.sh" --key)" >>"$GITHUB_OUTPUT"
        echo "tools=$(cd "$GITHUB_ACTION_PATH/.." && pwd)/.tools" >>"$GITHUB_OUTPUT"
    - id: cache
      if: inputs.binary == ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.key.outputs.tools }}
        key: ${{ steps.key.outputs.key }}
    - shell: bash
      run: |
        bash "$GITHUB_ACTION_PATH/install-clausal.sh"
        bash "$GITHUB_ACTION_PATH/install-tools.sh" cargo-llvm-cov llvm
      env:
        BINARY: ${{ inputs.binary }}
    # Before any provider has run.
    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.key.outputs.tools }}
        key: ${{ steps.key.outputs.key }}
    - if: runner.os == 'Linux'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install-tools.sh" bubblewrap
    - if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore -w kernel.apparmor_restrict_unprivileged_userns=0
    - id: event
      shell: bash
      run: PATH="$TOOLS/bin:$PATH" clausal ci-event >>"$GITHUB_OUTPUT"
      env:
        TOOLS: ${{ steps.key.outputs.tools }}
        GH_TOKEN: ${{ inputs.token }}
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        PATH="$TOOLS/bin:$PATH"
        clausal ci --changed-since "$BASE" --partition "${PARTITION:-1/1}" --reports "$RUNNER_TEMP/clausal-reports" \
          ${APPROVED:+--approved}
      env:
        TOOLS: ${{ steps.key.outputs.tools }}
        BASE: ${{ inputs.changed-since == 'event' && steps.event.outputs.base || inputs.changed-since != 'event' && inputs.changed-since || '' }}
        APPROVED: ${{ steps.event.outputs.approved == 'true' || '' }}
        PARTITION: ${{ inputs.partition }}
        # GitHub's own runners are thrown away, and a self-hosted one is not.
        CLAUSAL_ALLOW_UNCONFINED: ${{ runner.environment == 'github-hosted' && runner.os != 'Linux' || env.CLAUSAL_ALLOW_UNCONFINED }}
    - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      if: ${{ !cancelled() && inputs.artifact != '' }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/clausal-reports
