#!/usr/bin/env bash
# Puts patchlane in the runner's temporary folder, unless a cache has. With "name", gives that cache's key.
set -euo pipefail
source=$(dirname "$0")/../..
program=$RUNNER_TEMP/patchlane/bin/patchlane

if [[ ${1-} == name ]]; then
	digest=$(cd "$source" && find . -type f -not -path './.git/*' -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
	echo "key=patchlane-program-$RUNNER_ARCH-${digest:0:32}" >>"$GITHUB_OUTPUT"
elif [[ -n $BINARY ]]; then
	install -D "$BINARY" "$program"
elif [[ ! -x $program ]]; then
	# The job's Go may be older than Patchlane's, and set up for the project.
	GOTOOLCHAIN=auto GOFLAGS='' GOWORK=off CGO_ENABLED=0 go -C "$source" build -buildvcs=false -ldflags='-s -w' -o "$program" ./cmd/patchlane
fi
