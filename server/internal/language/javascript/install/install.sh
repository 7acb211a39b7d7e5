# The arguments are the package manager, the packages that may provide it, and whether install scripts may run.
# Then come pairs of an installed package and the folder of the tree that it must lead to.
manager=$1 packages=$2 scripts=$3
shift 3
for package in $packages; do
	rm -rf "$PREPARED/manager"
	mkdir -p "$PREPARED/manager"
	# From there, no setting of the project's says where the package manager comes from.
	(cd "$PREPARED/manager" && npm install --prefix . --no-save --no-package-lock --ignore-scripts --loglevel error "$package" &&
		rm -f node_modules/.package-lock.json && node_modules/.bin/"$(echo "$manager" | sed s/berry/yarn/)" --version >/dev/null) && break
done
PATH=$PREPARED/manager/node_modules/.bin:$PATH
unless_scripts() { [ "$scripts" = true ] || echo "$1"; }

# npm and Yarn build a package from git on the spot, whatever they are told about scripts, and any
# package may depend on one. So they may start no program but git. pnpm needs no such guard.
if [ "$scripts" = false ] && [ "$manager" != pnpm ]; then
	cat >/tmp/only-git.cjs <<-'END'
		const { prototype } = require('child_process').ChildProcess;
		const { spawn } = prototype;
		prototype.spawn = function (options) {
		  return spawn.call(this, /(^|\/)git$/.test(options.file) ? options : { ...options, file: '/bin/sh', args: ['sh', '-c', ':'] });
		};
	END
	export NODE_OPTIONS="--require=/tmp/only-git.cjs ${NODE_OPTIONS:-}"
fi

case $manager in
npm)
	{ { [ -e package-lock.json ] || [ -e npm-shrinkwrap.json ]; } && npm ci --ignore-scripts --loglevel error >/dev/null 2>&1; } ||
		npm install --ignore-scripts --loglevel error >/dev/null 2>&1 ||
		npm install --ignore-scripts --loglevel error --legacy-peer-deps
	[ "$scripts" = false ] || npm rebuild
	;;
pnpm)
	pnpm install --no-frozen-lockfile $(unless_scripts --ignore-scripts) --reporter append-only --loglevel error --store-dir /tmp/pnpm-store \
		--config.engine-strict=false --config.strict-peer-dependencies=false --config.enable-global-virtual-store=false \
		--config.inject-workspace-packages=false --config.confirm-modules-purge=false
	;;
yarn)
	# As npm does, take the public registry's addresses in the lock file to mean the user's own.
	registry=${YARN_REGISTRY:-$(npm config get registry)}
	[ ! -e yarn.lock ] || sed -i -E "s#^(  resolved \"?)https?://registry\.(yarnpkg\.com|npmjs\.org)/#\1${registry%/}/#" yarn.lock
	yarn install --non-interactive --silent --ignore-engines --production=false --registry "$registry" $(unless_scripts --ignore-scripts)
	;;
berry)
	# It reads no .npmrc, and refuses the variables of classic Yarn.
	unset YARN_IGNORE_SCRIPTS YARN_REGISTRY
	grep -qs '^npmRegistryServer' .yarnrc.yml ~/.yarnrc.yml || export YARN_NPM_REGISTRY_SERVER="${YARN_NPM_REGISTRY_SERVER:-$(npm config get registry)}"
	touch yarn.lock
	YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_ENABLE_GLOBAL_CACHE=true YARN_ENABLE_PROGRESS_BARS=false yarn install $(unless_scripts --mode=skip-build)
	;;
esac

while [ $# -gt 0 ]; do
	rm -rf "$1"
	mkdir -p "${1%/*}"
	ln -s "$2" "$1"
	shift 2
done
