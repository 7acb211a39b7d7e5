#!/usr/bin/env bash
# Judges what the checked-out commit adds to its first parent. Only a pull request can fail.
set -euo pipefail
work=$RUNNER_TEMP/patchlane
[[ $GITHUB_EVENT_NAME == pull_request ]] || REPORT_ONLY=true

status=0
XDG_CACHE_HOME=$work/cache PATCHLANE_DATA=$work/data "$work/bin/patchlane" pr verify --fix 'HEAD^..HEAD' --out "$work/result" \
	--forge github --api-url "$GITHUB_API_URL" --repository "$GITHUB_REPOSITORY" --number "${NUMBER:-0}" --commit "$COMMIT" \
	--evidence-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID#artifacts" \
	--report-only="$REPORT_ONLY" -- "$DIRECTORY" || status=$?
[[ ! -f $work/result/comment.md ]] || cat "$work/result/comment.md" >>"$GITHUB_STEP_SUMMARY"
# A run with no evidence may have made no snapshot, and its cache would take the key of one that has.
[[ ! -f $work/result/evidence.tar.gz ]] || echo ran=true >>"$GITHUB_OUTPUT"
exit "$status"
