# Keeps what the prepare commands added to the tree: $1 is "everything" or "dependencies".
# $INSTALLED is the name of the folders in which a language installs dependencies, and $UNKEPT lists files to drop.
mkdir -p "$PREPARED/work"
find . -name "$INSTALLED" -prune -print | grep -vxFf /tmp/before-prepare >"$PREPARED/installed-folders" || true
while IFS= read -r folder; do
	# A link to one of the project's own packages must lead to the tree under test.
	find "$folder" -maxdepth 2 -type l | while IFS= read -r link; do
		target=$(readlink -f "$link") || continue
		case $target in
		*/"$INSTALLED"/*) ;;
		"$PWD" | "$PWD"/*) ln -sfn "$target" "$link" ;;
		esac
	done
	for name in $UNKEPT; do rm -f "$folder/$name"; done
	mkdir -p "$PREPARED/work/${folder%/*}"
	mv "$folder" "$PREPARED/work/$folder"
done <"$PREPARED/installed-folders"

if [ "$1" = everything ]; then
	for name in $UNKEPT; do find . -name "$name" >>/tmp/before-prepare; done
	find . ! -type d | grep -vxFf /tmp/before-prepare >/tmp/added || true
	[ ! -s /tmp/added ] || tar -cf "$PREPARED/added.tar" -T /tmp/added
fi
