#!/usr/bin/env bash
# Refuses a run that could lend a change the repository's rights, and fetches the commit's parents.
set -euo pipefail
fail() { echo "::error::$*"; exit 2; }

case $GITHUB_EVENT_NAME in
pull_request | push | merge_group) ;;
*) fail "Patchlane runs a change's code, so it cannot run on $GITHUB_EVENT_NAME, which may write to the repository and its cache. Use pull_request." ;;
esac
[[ $(git rev-parse HEAD) == "$GITHUB_SHA" ]] || fail "Patchlane judges the commit that actions/checkout gives by default. Remove its ref."
if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
	git fetch --quiet --no-tags --no-recurse-submodules --depth=2 origin "$GITHUB_SHA"
fi
# An answer is for one commit, so that commit must be the one that is judged.
[[ -z $COMMIT || $(git rev-parse HEAD^2) == "$COMMIT" ]] || fail "The checkout is not a merge of the pull request's newest commit. Push again."

# Only a trusted run saves a cache.
if [[ $GITHUB_EVENT_NAME == push || $HEAD_REPOSITORY == "$GITHUB_REPOSITORY" ]]; then
	echo trusted=true >>"$GITHUB_OUTPUT"
fi
