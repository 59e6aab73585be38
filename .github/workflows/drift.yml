name: drift

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@249970729cb0ef3589644e2896645e5dc5ba9c38 # v6.5.0
        with:
          node-version: lts/*
          package-manager-cache: false
      - name: Let bubblewrap confine the CLIs
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo run --locked -- drift --release latest

  # A job of its own, so that no CLI runs beside this token.
  tell:
    if: failure()
    needs: drift
    runs-on: ubuntu-latest
    permissions:
      issues: write # to open one
    steps:
      - name: Open an issue, unless one is open
        run: |
          open=$(gh issue list --search "\"$TITLE\" in:title" --json number --jq length)
          [[ $open != 0 ]] || gh issue create --title "$TITLE" --body "$BODY"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TITLE: A provider does not hold on the newest release of its CLI
          BODY: >-
            [This run](${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}) says what has
            changed. Mend the provider, and take the new captures with `clausal drift NAME --release latest --accept`.
