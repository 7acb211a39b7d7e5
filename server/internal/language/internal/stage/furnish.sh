# Undoes keep.sh in a sandbox. Each $INSTALLED is a real folder of links, since tools write caches there.
[ ! -e /scratch/furnished ] || exit 0
if [ -f "$PREPARED/added.tar" ]; then
	# The tree's own files win. The added ones are made older, so that make rebuilds them.
	mkdir /scratch/added
	tar -xf "$PREPARED/added.tar" -C /scratch/added
	find /scratch/added -type f -exec touch -t 199901010000 {} +
	cp -an /scratch/added/. . || true
	rm -rf /scratch/added
fi
# The tree has the package that is open to a patch, and so the folder of its scope, but not its dependencies.
skipped=$PREPARED/work/${OPENED:-.}
while IFS= read -r folder; do
	mkdir -p "$folder"
	find "$PREPARED/work/${folder#./}" -mindepth 1 -maxdepth 1 ! -name .cache \
		! -path "$skipped" ! -path "${skipped%/*}" -exec sh -ec 'ln -sf "$@" "$0"' "$folder" {} +
done <"$PREPARED/installed-folders"
[ -z "$OPENED" ] || ln -sfn "$PREPARED/needs" "$OPENED/$INSTALLED"
touch /scratch/furnished
