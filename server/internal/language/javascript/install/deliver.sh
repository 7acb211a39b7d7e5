# Follows install.sh. It has the package manager record a patch to $NAME, whose patched files are in
# $SOURCE, and copies the files that may record it to $DELIVERY.
edit() {
	cp -R "$SOURCE/." "$1"
	echo "$DELETED" | while IFS= read -r file; do [ -z "$file" ] || rm -f "$1/$file"; done
}

case $manager in
npm)
	[ -z "$POSTINSTALL" ] || npm pkg set "scripts.postinstall=$POSTINSTALL"
	[ -z "$ADD" ] || npm install --save-prod --ignore-scripts --loglevel error "$ADD" >/dev/null 2>&1 ||
		npm install --save-prod --ignore-scripts --loglevel error --legacy-peer-deps "$ADD"
	;;
yarn)
	[ -z "$POSTINSTALL" ] || npm pkg set "scripts.postinstall=$POSTINSTALL"
	[ -z "$ADD" ] || yarn add --non-interactive --silent --ignore-engines --ignore-scripts --ignore-workspace-root-check --registry "$registry" "$ADD"
	# Undoes what install.sh did to the addresses.
	[ -z "$PUBLIC_REGISTRY" ] || sed -i "s#^  resolved \"${registry%/}/#  resolved \"$PUBLIC_REGISTRY/#" yarn.lock
	;;
pnpm)
	# patch-commit installs too, and takes settings only from variables.
	for setting in ignore_scripts=true store_dir=/tmp/pnpm-store engine_strict=false strict_peer_dependencies=false frozen_lockfile=false \
		enable_global_virtual_store=false confirm_modules_purge=false; do
		export "npm_config_$setting" "pnpm_config_$setting"
	done
	pnpm patch "$NAME@$VERSION" --edit-dir /tmp/package
	edit /tmp/package
	pnpm patch-commit /tmp/package
	;;
berry)
	export YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_ENABLE_GLOBAL_CACHE=true YARN_ENABLE_PROGRESS_BARS=false
	yarn patch --json "$NAME@npm:$VERSION" >/tmp/extracted || { cat /tmp/extracted && exit 1; }
	folder=$(node -p 'JSON.parse(fs.readFileSync(0, "utf8").trim().split("\n").pop()).path' </tmp/extracted)
	edit "$folder"
	yarn patch-commit --save "$folder"
	# A resolution that pins the version would win over those that patch-commit has added.
	grep -rhoE --include=package.json --exclude-dir=node_modules 'patch:[^"]+' . | node -e '
		const { NAME, VERSION } = process.env, text = fs.readFileSync("package.json", "utf8"), manifest = JSON.parse(text);
		const patched = fs.readFileSync(0, "utf8").split("\n").find((range) => decodeURIComponent(range).startsWith(`patch:${NAME}@npm:${VERSION}#`));
		for (const [key, range] of Object.entries(manifest.resolutions ?? {})) {
			if (patched && [VERSION, `npm:${VERSION}`].includes(range) && `/${key}@`.includes(`/${NAME}@`)) manifest.resolutions[key] = patched;
		}
		fs.writeFileSync("package.json", JSON.stringify(manifest, null, /^[ \t]+/m.exec(text)?.[0]) + "\n");'
	yarn install --mode=skip-build
	;;
esac

find . -name node_modules -prune -o -type f \( $(printf -- '-name %s -o ' package.json pnpm-workspace.yaml $LOCKS) -name '*.patch' \) -print >/tmp/records
tar -cf - -T /tmp/records | tar -xf - -C "$DELIVERY"
