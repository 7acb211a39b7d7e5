# Undoes keep.sh in a sandbox. node_modules is a real folder of links, since tools write caches there.
[ ! -e /scratch/furnished ] || exit 0
if [ -f "$PREPARED/added.tar" ]; then
	# The tree's own files win. The added ones are made older, so that make rebuilds them.
	mkdir /scratch/added
	tar -xf "$PREPARED/added.tar" -C /scratch/added
	find /scratch/added -type f -exec touch -t 199901010000 {} +
	cp -an /scratch/added/. . || true
	rm -rf /scratch/added
fi
while IFS= read -r folder; do
	mkdir -p "$folder"
	find "$PREPARED/work/${folder#./}" -mindepth 1 -maxdepth 1 ! -name .cache \
		! -path "$PREPARED/work/$OPENED" ! -path "$PREPARED/work/${OPENED%/*}" -exec sh -ec 'ln -sf "$@" "$0"' "$folder" {} +
done <"$PREPARED/node-folders"
# The tree has the package that is open to a patch, but not its dependencies.
[ -z "$OPENED" ] || ln -sfn "$PREPARED/needs" "$OPENED/node_modules"
touch /scratch/furnished
