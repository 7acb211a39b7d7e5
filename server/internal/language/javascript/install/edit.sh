# Copies what was installed to $EDITED, and changes it there. The arguments are patch-package's.
cp -a "$PREPARED/work" "$PREPARED/installed-folders" "$EDITED"
[ ! -f "$PREPARED/added.tar" ] || cp "$PREPARED/added.tar" "$EDITED"
chmod -R u+w "$EDITED"
cp -R . "$EDITED/work"
cd "$EDITED/work"
# As outside CI, a patch that no longer fits does not stop the install.
[ -z "$PATCH_PACKAGE" ] || node_modules/.bin/patch-package "$@" || true
# An addon that does not compile may be optional. If it is not, its tests say so.
[ -z "$COMPILE_ADDONS" ] || find "$PWD" -name binding.gyp -type f | while IFS= read -r recipe; do
	cd "${recipe%/*}"
	[ -f package.json ] && [ -z "$(find . -name '*.node' ! -path './node_modules/*')" ] || continue
	npm_config_nodedir=$(node -p 'path.resolve(process.execPath, "../..")') JOBS=max \
		npm exec --offline -c "$(node -p 'require("./package.json").scripts?.install ?? "node-gyp rebuild"')" </dev/null || true
done
[ -n "$OPENED" ] || exit 0

mkdir -p "$EDITED/needs" "${OPENED%/*}"
[ "${OPENED%/*}" = node_modules ] || echo "./${OPENED%/*}" >>"$EDITED/installed-folders"
# Each installed copy leads to the tree's. That one finds its own dependencies where the first copy did.
echo "$COPIES" | while IFS= read -r copy; do
	mv "$copy" "$copy.installed"
	ln -s "/work/$OPENED" "$copy"
	for need in $NEEDS; do
		folder=$PWD/$copy.installed
		while [ -n "$folder" ] && [ ! -e "$folder/node_modules/$need" ]; do folder=${folder%/*}; done
		[ -n "$folder" ] && [ ! -e "$EDITED/needs/$need" ] || continue
		mkdir -p "$(dirname "$EDITED/needs/$need")"
		ln -s "$folder/node_modules/$need" "$EDITED/needs/$need"
	done
done
