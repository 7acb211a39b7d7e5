# Keeps what the prepare commands added to the tree: $1 is "everything" or "dependencies".
# $INSTALLED is the name of the folders in which a language installs dependencies.
mkdir -p "$PREPARED/work"
find . -name "$INSTALLED" -prune -print | grep -vxFf /tmp/before-prepare >"$PREPARED/node-folders" || true
while IFS= read -r folder; do
	# A link to one of the project's own packages must lead to the tree under test.
	find "$folder" -maxdepth 2 -type l | while IFS= read -r link; do
		target=$(readlink -f "$link") || continue
		case $target in
		*/"$INSTALLED"/*) ;;
		"$PWD" | "$PWD"/*) ln -sfn "$target" "$link" ;;
		esac
	done
	# These record the registry's address.
	rm -f "$folder/.package-lock.json" "$folder/.modules.yaml" "$folder/.yarn-integrity"
	mkdir -p "$PREPARED/work/${folder%/*}"
	mv "$folder" "$PREPARED/work/$folder"
done <"$PREPARED/node-folders"

if [ "$1" = everything ]; then
	find . ! -type d | grep -vxFf /tmp/before-prepare | grep -v '/package-lock\.json$' >/tmp/added || true
	[ ! -s /tmp/added ] || tar -cf "$PREPARED/added.tar" -T /tmp/added
fi
