#!/usr/bin/env bash
# Usage: rollback.sh [DIR]
# Undoes apply.sh byte for byte, only on a tree that has not changed since.
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@"
set -e
[[ $0 == */* ]] && bundle=${0%/*} || bundle=.
bundle=$(CDPATH='' cd -- "$bundle" && pwd -P)
. "$bundle/common.sh"
cd -P -- "${1:-.}"

is after || refuse after "the patched tree, so nothing was changed"
apply_diff patch.diff --reverse
apply_diff reproducer.diff --reverse
is base || refuse base "the base"
echo "Rolled back. The tree is the base again, byte for byte."
