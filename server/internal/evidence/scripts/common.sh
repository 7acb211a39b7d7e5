# Shared by apply.sh, verify.sh and rollback.sh.
# Exit status: 0 done, 1 the patch does not hold, 2 a drifted tree or a damaged bundle, 3 inconclusive,
# 4 a question is open.
set -euo pipefail
unset CDPATH GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

stop() {
  printf '%s\n' "$2" >&2
  exit "$1"
}

need() {
  for tool in "$@"; do
    command -v "$tool" >/dev/null || stop 3 "INCONCLUSIVE: $tool is not installed."
  done
}

need git grep mkdir mktemp readlink rm sort comm tr cut head
if command -v sha256sum >/dev/null; then
  sha256() { sha256sum "$@"; }
else
  need shasum
  sha256() { shasum -a 256 "$@"; }
fi

(cd "$bundle" && sha256 -c SHA256SUMS >/dev/null) || stop 2 "REFUSED: the bundle's files do not match their hashes."
# shellcheck source=/dev/null
. "$bundle/recipe.sh"

held() { [ "$verdict" = verified ] || [ "$verdict" = "needs review" ]; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A repository of our own keeps git from reading the tree's settings or converting its bytes.
git init -q --bare --template= "$scratch/git"
mkdir "$scratch/git/info"
echo '* -text -filter -ident -working-tree-encoding' >"$scratch/git/info/attributes"
own_git() { git --git-dir="$scratch/git" --work-tree=. -c core.bare=false -c core.autocrlf=false "$@"; }
apply_diff() { [ ! -f "$bundle/$1" ] || own_git apply --whitespace=nowarn ${2:+"$2"} "$bundle/$1"; }

# drift prints each way in which the current folder differs from a list in trees/.
drift() {
  local entry mode sum path
  : >"$scratch/sums"
  : >"$scratch/expected"
  while IFS= read -r -d '' entry; do
    mode=${entry:0:6} sum=${entry:7:64} path=./${entry:72}
    printf '%s\n' "${path:2}" >>"$scratch/expected"
    if [ "$mode" = 120000 ]; then
      [ -L "$path" ] && [ "$(printf %s "$(readlink "$path")" | sha256 | cut -c1-64)" = "$sum" ] || echo "$path: another link"
    elif [ -L "$path" ] || [ ! -f "$path" ]; then
      echo "$path: missing"
    elif { [ "$mode" = 100755 ] && [ ! -x "$path" ]; } || { [ "$mode" = 100644 ] && [ -x "$path" ]; }; then
      echo "$path: another mode"
    elif [[ $path == *[$'\\\n\r']* ]]; then
      [ "$(sha256 <"$path" | cut -c1-64)" = "$sum" ] || echo "$path: changed"
    else
      printf '%s  %s\n' "$sum" "$path" >>"$scratch/sums"
    fi
  done <"$bundle/trees/$1"
  if [ -s "$scratch/sums" ] && ! sha256 -c "$scratch/sums" >"$scratch/compared" 2>/dev/null; then
    grep -v ': OK$' "$scratch/compared" || echo "the hashes could not be compared"
  fi
  own_git ls-files -z --others --exclude-standard | tr '\0' '\n' | LC_ALL=C sort >"$scratch/present" || echo "the files could not be listed"
  LC_ALL=C sort "$scratch/expected" | LC_ALL=C comm -13 - "$scratch/present" | while IFS= read -r path; do
    if [[ $PWD/$path == "$bundle"/* || $path == "$installed"/* ]]; then continue; fi
    if [ -n "$held_out" ] && [[ $path == "$held_out"/* ]]; then continue; fi
    # The repository around the folder may ignore more than the folder's own files say.
    if git check-ignore -q "./$path" 2>/dev/null && ! git check-ignore -q . 2>/dev/null; then continue; fi
    if [ -d "$path" ] && grep -qF "$path" "$scratch/expected"; then continue; fi
    echo "./$path: added"
  done || echo "the files could not be compared"
}

is() {
  drift "$1" >"$scratch/drift.$1"
  [ ! -s "$scratch/drift.$1" ]
}

refuse() {
  head -20 "$scratch/drift.$1" | tr -d '\000-\010\013-\037' >&2
  stop 2 "REFUSED: $PWD has drifted from $2."
}
