#!/usr/bin/env bash
# Usage: verify.sh [--no-sandbox] [DIR]
# Shows the reproducer red, green with the patch, and red again, in a scratch copy of the base.
# DIR, if given, must be the verified tree, patched or not; it is left untouched.
# The tests run under bubblewrap. With --no-sandbox they run as you, with your files and network.
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@"
set -e
[[ $0 == */* ]] && bundle=${0%/*} || bundle=.
bundle=$(CDPATH='' cd -- "$bundle" && pwd -P)
. "$bundle/common.sh"
need tar env ln tail

sandboxed=true
if [ "${1:-}" = --no-sandbox ]; then
  sandboxed=false
  shift
fi
if [ $# -gt 1 ] || [[ ${1:-} == -* ]]; then stop 2 "Usage: verify.sh [--no-sandbox] [DIR]"; fi

mkdir "$scratch/tree"
if [ $# -gt 0 ]; then
  cd -P -- "$1"
  is base || is after || is before || refuse base "the tree that was verified"
  [ ! -d "$installed" ] || ln -s "$PWD/$installed" "$scratch/$installed"
fi

if [ "$has_checks" != true ]; then
  need patchlane gzip
  COPYFILE_DISABLE=1 tar -czf "$scratch/bundle.tar.gz" -C "$bundle/.." evidence || stop 3 "INCONCLUSIVE: the bundle's folder must be called evidence."
  patchlane evidence rerun "$scratch/bundle.tar.gz"
  exit
fi
# shellcheck disable=SC2086
need $tools
if $sandboxed; then
  . "$bundle/sandbox.sh"
  set_up_sandbox
else
  confined() { "$@"; }
fi

cd "$scratch/tree"
tar -xf "$bundle/base.tar"
apply_diff reproducer.diff
is before || refuse before "the tree that was verified"

# A reading takes the test's own line of output. A missing tool or a build error prints neither.
run_check() {
  local passed=$1 failed=$2 status=0
  shift 2
  confined "$@" >"$scratch/output" 2>&1 || status=$?
  if [ "$status" -ne 0 ] && grep -aEq -- "$failed" "$scratch/output"; then
    reds=$((reds + 1))
  elif grep -aEq -- "$passed" "$scratch/output"; then
    greens=$((greens + 1))
  else
    tail -40 "$scratch/output" | tr -d '\000-\010\013-\037' >&2
    stop 3 "INCONCLUSIVE: the reproducer did not run."
  fi
}

read_tree() {
  reds=0 greens=0
  each_check run_check
  echo "$1: $reds failing, $greens passing"
}

# The tests may use names that the patch declares. Without the patch they get those, and none of its edits.
read_unfixed() {
  apply_diff declarations.diff
  read_tree "$1"
  apply_diff declarations.diff --reverse
}

read_unfixed "Before the patch"
[ "$reds" -gt 0 ] || stop 3 "INCONCLUSIVE: the reproducer does not fail here."
apply_diff patch.diff
read_tree "With the patch"
[ "$reds" -eq 0 ] || stop 1 "RED: the reproducer still fails with the patch."
apply_diff patch.diff --reverse
read_unfixed "With the patch reverted"
[ "$reds" -gt 0 ] || stop 3 "INCONCLUSIVE: the failure did not return."
held || stop 1 "The reproducer passes with the patch, but the whole proof did not hold (verdict: $verdict). See SUMMARY.md."
[ "$open_questions" -eq 0 ] || stop 4 "The reproducer passes with the patch, but the patch needs review. SUMMARY.md lists the questions."
echo "GREEN: the reproducer fails without the patch and passes with it. \`patchlane evidence rerun\` repeats the other proofs."
