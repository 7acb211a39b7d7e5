# Used by verify.sh. `confined COMMAND...` runs a command in the scratch tree with no network. It sees
# the system's programs, the toolchain and its packages, and none of the user's files or variables.

set_up_sandbox() {
  local remedy="Install it, use the Containerfile, or pass --no-sandbox to run the bundle's tests as you, with your files and network."
  command -v bwrap >/dev/null || stop 3 "INCONCLUSIVE: bubblewrap is not installed, so the bundle's code was not run. $remedy"
  local folder located line
  mkdir "$scratch/home"
  sandbox=("$(command -v bwrap)" --unshare-all --die-with-parent --new-session --cap-drop ALL --proc /proc --dev /dev --tmpfs /tmp)
  for folder in /usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/ld.so.cache /etc/hosts /etc/localtime; do
    sandbox+=(--ro-bind-try "$folder" "$folder")
  done
  # Asked in an empty folder, a tool reads none of the target's settings.
  located=$(cd "$scratch/home" && "${locate[@]}") || stop 3 "INCONCLUSIVE: $tools does not say where it is installed."
  while IFS= read -r line; do
    if [[ $line == [A-Z]*=* ]]; then
      sandbox+=(--setenv "${line%%=*}" "${line#*=}")
    elif [[ -n $line && ${HOME:-}/ != "${line%/}"/* ]]; then
      sandbox+=(--ro-bind-try "$line" "$line")
    fi
  done <<<"$located"
  [ ! -L "$scratch/$installed" ] || sandbox+=(--ro-bind "$scratch/$installed/" "/scratch/$installed")
  sandbox+=(--bind "$scratch/tree" /scratch/tree --bind "$scratch/home" /scratch/home --chdir /scratch/tree)
  sandbox+=(--setenv HOME /scratch/home --setenv PATH "${located%%$'\n'*}:/usr/local/bin:/usr/bin:/bin" --setenv LANG C.UTF-8)
  confined true 2>"$scratch/output" ||
    stop 3 "INCONCLUSIVE: bubblewrap cannot start a sandbox here, so the bundle's code was not run: $(head -1 "$scratch/output"). Use the Containerfile, or pass --no-sandbox."
}

confined() { env -i "${sandbox[@]}" -- "$@" </dev/null; }
