# Used by verify.sh. `confined COMMAND...` runs a command in the scratch tree with no network. It sees
# the system's programs, the toolchain and its packages, and none of the user's files or variables.

# installation prints the folder of a tool's program, and then every other folder that the tool reads.
installation() {
  case $1 in
  go) printf '%s\n' "$(go env GOROOT)/bin" && go env GOROOT GOMODCACHE ;;
  python3) python3 -c 'import os, site, sys
print(os.path.dirname(sys.executable), sys.prefix, sys.base_prefix, site.getusersitepackages(), sep="\n")' ;;
  node) node -p 'path.dirname(process.execPath)' ;;
  *) command -v "$1" | { IFS= read -r program && printf '%s\n' "${program%/*}"; } ;;
  esac
}

set_up_sandbox() {
  local remedy="Install it, use the Containerfile, or pass --no-sandbox to run the bundle's tests as you, with your files and network."
  command -v bwrap >/dev/null || stop 3 "INCONCLUSIVE: bubblewrap is not installed, so the bundle's code was not run. $remedy"
  local tool folder folders path=/usr/local/bin:/usr/bin:/bin
  mkdir "$scratch/home"
  sandbox=("$(command -v bwrap)" --unshare-all --die-with-parent --new-session --cap-drop ALL --proc /proc --dev /dev --tmpfs /tmp)
  for folder in /usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/ld.so.cache /etc/hosts /etc/localtime; do
    sandbox+=(--ro-bind-try "$folder" "$folder")
  done
  for tool in $tools; do
    # Asked in an empty folder, a tool reads none of the target's settings.
    folders=$(cd "$scratch/home" && installation "$tool") || stop 3 "INCONCLUSIVE: $tool does not say where it is installed."
    path=${folders%%$'\n'*}:$path
    while IFS= read -r folder; do
      if [ -z "$folder" ] || [[ ${HOME:-}/ == "${folder%/}"/* ]]; then continue; fi
      sandbox+=(--ro-bind-try "$folder" "$folder")
    done <<<"$folders"
    case $tool in
    go) sandbox+=(--setenv GOMODCACHE "${folders##*$'\n'}") ;;
    python3) sandbox+=(--setenv PYTHONPATH "${folders##*$'\n'}") ;;
    esac
  done
  [ ! -d "$scratch/node_modules" ] || sandbox+=(--ro-bind "$scratch/node_modules/" /scratch/node_modules)
  sandbox+=(--bind "$scratch/tree" /scratch/tree --bind "$scratch/home" /scratch/home --chdir /scratch/tree)
  sandbox+=(--setenv HOME /scratch/home --setenv PATH "$path" --setenv LANG C.UTF-8)
  confined true 2>"$scratch/output" ||
    stop 3 "INCONCLUSIVE: bubblewrap cannot start a sandbox here, so the bundle's code was not run: $(head -1 "$scratch/output"). Use the Containerfile, or pass --no-sandbox."
}

confined() { env -i "${sandbox[@]}" -- "$@" </dev/null; }
