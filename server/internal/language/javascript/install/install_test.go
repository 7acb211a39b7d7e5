package install_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The range allows a later version than each lock file has. The app's script and the library's build call their package manager.
const workspace = `
-- package.json --
{"name": "root", "private": true, "workspaces": ["packages/*"], "scripts": {"postinstall": "exit 1", "test": "turbo run test"}}
-- packages/lib/package.json --
{"name": "lib", "version": "1.0.0", "main": "dist/index.js", "dependencies": {"is-number": ">=6.0.0"},
 "scripts": {"install": "exit 1", "build": "MANAGER run copy", "copy": "mkdir dist && cp source.js dist/index.js"}}
-- packages/lib/source.js --
module.exports = [__dirname, require('is-number/package.json').version];
-- packages/app/package.json --
{"name": "app", "version": "1.0.0", "dependencies": {"lib": "SIBLING"}, "scripts": {"test": "MANAGER run unit", "unit": "node --test"}}
-- packages/app/a.test.js --
require('node:test')('uses the built library', () => require('assert').deepEqual(require('lib'), ['/work/packages/lib/dist', '6.0.0']));
`

const integrity = "sha512-Wu1VHeILBK8KAWJUAiSZQX94GmOE45Rg6/538fKwiloUu21KncEkYGPqob2oSZ5mUT73vLGrHQjKw3KMPwfDzg=="

func TestEachPackageManagerInstallsAWorkspaceFromItsOwnLockFile(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	for name, c := range map[string]struct{ manager, sibling, files string }{
		"pnpm": {"pnpm", "workspace:*", `
-- pnpm-workspace.yaml --
packages: [packages/*]
-- pnpm-lock.yaml --
lockfileVersion: '9.0'
settings: {autoInstallPeers: true, excludeLinksFromLockfile: false}
importers:
  .: {}
  packages/app: {dependencies: {lib: {specifier: 'workspace:*', version: 'link:../lib'}}}
  packages/lib: {dependencies: {is-number: {specifier: '>=6.0.0', version: 6.0.0}}}
packages:
  is-number@6.0.0: {resolution: {integrity: ` + integrity + `}}
snapshots:
  is-number@6.0.0: {}
`},
		"classic Yarn": {"yarn", "1.0.0", `
-- yarn.lock --
# yarn lockfile v1

"is-number@>=6.0.0":
  version "6.0.0"
  resolved "https://registry.yarnpkg.com/is-number/-/is-number-6.0.0.tgz"
  integrity ` + integrity + `
`},
		"Yarn Berry": {"yarn", "workspace:*", `
-- .yarnrc.yml --
yarnPath: .yarn/own.cjs
-- .yarn/own.cjs --
process.exit(1);
-- yarn.lock --
__metadata:
  version: 8
  cacheKey: 10c0

"app@workspace:packages/app":
  version: 0.0.0-use.local
  resolution: "app@workspace:packages/app"
  dependencies:
    lib: "workspace:*"
  languageName: unknown
  linkType: soft

"lib@workspace:*, lib@workspace:packages/lib":
  version: 0.0.0-use.local
  resolution: "lib@workspace:packages/lib"
  dependencies:
    is-number: "npm:>=6.0.0"
  languageName: unknown
  linkType: soft

"root@workspace:.":
  version: 0.0.0-use.local
  resolution: "root@workspace:."
  languageName: unknown
  linkType: soft

"is-number@npm:>=6.0.0":
  version: 6.0.0
  resolution: "is-number@npm:6.0.0"
  languageName: node
  linkType: hard
`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite := stagetest.Build(t, strings.NewReplacer("MANAGER", c.manager, "SIBLING", c.sibling).Replace(workspace)+c.files)
			stagetest.Expect(t, suite, language.Selection{}, "packages/app/a.test.js::uses the built library passed")
		})
	}
}

func TestADependencyOfADependencyFromGitRunsNoneOfItsCode(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	// Any attempt to build it fails, whether by its script or by an npm that follows its settings.
	const script = `mkdir inner package && cd inner && git init -q &&
echo '{"name": "inner", "version": "1.0.0", "scripts": {"prepare": "exit 1"}, "devDependencies": {"a": "git+file:///nowhere"}}' >package.json &&
echo 'git=false' >.npmrc && echo 'module.exports = 7;' >index.js && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a &&
git clone -q --bare --template= . ../inner-repository && cd .. && touch inner-repository/refs/heads/.keep &&
echo '{"name": "outer", "version": "1.0.0", "dependencies": {"inner": "git+file:///work/inner-repository"}}' >package/package.json &&
echo 'module.exports = require("inner");' >package/index.js && tar -czf outer.tgz package && rm -rf inner package`
	making := exec.CommandContext(t.Context(), "sh", "-c", script)
	making.Dir = t.TempDir()
	if output, err := making.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	made, err := tree.FromDir(making.Dir)
	if err != nil {
		t.Fatal(err)
	}
	files, err := targettest.Tree(t, `-- package.json --
{"dependencies": {"outer": "file:outer.tgz"}, "scripts": {"test": "node --test"}}
-- a.test.js --
require('node:test')('has it', () => require('assert').equal(require('outer'), 7));
`).Overlay(made)
	if err != nil {
		t.Fatal(err)
	}
	stagetest.Expect(t, stagetest.BuildOn(t, targettest.LabOf(t, files), files, language.Plan{}), language.Selection{}, "a.test.js::has it passed")
}

func TestANativeAddonIsCompiled(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	needs.Program(t, "g++")
	suite := stagetest.Build(t, `-- package.json --
{"dependencies": {"unix-dgram": "2.0.7"}, "scripts": {"test": "node --test"}}
-- package-lock.json --
{"lockfileVersion": 3, "packages": {"node_modules/unix-dgram": {"version": "2.0.7", "dependencies": {"bindings": "^1.5.0", "nan": "^2.20.0"}}}}
-- a.test.js --
require('node:test')('loads', () => require('unix-dgram').createSocket('unix_dgram').close());
`)
	stagetest.Expect(t, suite, language.Selection{}, "a.test.js::loads passed")
}
