#!/usr/bin/env bash
# Usage: apply.sh [DIR]
# Applies the reproducer and the patch, only to the very tree on which they were verified.
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@"
set -e
[[ $0 == */* ]] && bundle=${0%/*} || bundle=.
bundle=$(CDPATH='' cd -- "$bundle" && pwd -P)
. "$bundle/common.sh"
cd -P -- "${1:-.}"

held || stop 1 "REFUSED: this patch was not verified (verdict: $verdict)."
[ "$open_questions" -eq 0 ] || stop 4 "REFUSED: this patch needs review. SUMMARY.md lists the questions; approve it, and get the bundle again."
if is base; then
  apply_diff reproducer.diff
elif is after; then
  echo "The patch is already applied."
  exit 0
elif ! is before; then
  refuse base "the tree that was verified, so nothing was changed"
fi
apply_diff patch.diff
is after || refuse after "the verified result"
echo "Applied. The tree is now the one that was verified."
