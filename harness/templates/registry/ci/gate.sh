#!/usr/bin/env bash
# The pull-request gate, for the registry in the current folder. Arguments go to `clausal verify`.
#
#   BASE       check and review only what changed since this commit
#   PARTITION  K/N: check one share of the providers
#   REPORTS    the folder for the reports (default: target/reports)
set -euo pipefail

reports=${REPORTS:-target/reports}
mkdir -p "$reports"
rm -f "$reports"/{junit.xml,report.html,summary.md,review.md}

# Providers run with no network, so their packages are fetched first.
for folder in . providers-under-test/* providers/*; do
  if [[ -f $folder/package-lock.json && ! -d $folder/node_modules ]]; then
    (cd "$folder" && npm ci --ignore-scripts)
  fi
done

options=(--report "junit=$reports/junit.xml" --report "html=$reports/report.html" --report "markdown=$reports/summary.md")
# Only Linux has the sandbox, so only there is its absence a failure.
[[ $(uname -s) != Linux ]] || options+=(--strict)
[[ -z ${BASE:-} ]] || options+=(--changed-since "$BASE")
[[ -z ${PARTITION:-} ]] || options+=(--partition "$PARTITION")
[[ -z ${GITHUB_ACTIONS:-} ]] || options+=(--format github)

status=0
clausal verify "${options[@]}" "$@" || status=$?

if [[ $status == 0 && -n ${BASE:-} && ${PARTITION:-1/1} == 1/* ]]; then
  clausal review --against "$BASE" --format markdown >"$reports/review.md" || status=$?
fi

if [[ -n ${GITHUB_STEP_SUMMARY:-} ]]; then
  for page in "$reports"/{summary,review}.md; do
    [[ ! -f $page ]] || cat "$page" >>"$GITHUB_STEP_SUMMARY"
  done
fi
exit "$status"
