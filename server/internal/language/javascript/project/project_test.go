package project_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func read(t *testing.T, archive string) *project.Project {
	t.Helper()
	p, err := project.Read(targettest.Tree(t, archive))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func describe(jobs []project.Job) string {
	var lines []string
	for _, job := range jobs {
		lines = append(lines, fmt.Sprintf("%s in %s: %s", job.Framework, job.Dir, strings.Join(slices.Concat(job.Env, job.Program, job.Args, job.Patterns), " ")))
	}
	return strings.Join(lines, "; ")
}

func TestScriptsAreFollowedToTheirFramework(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"eslint . && cross-env TZ=UTC nyc --reporter=text mocha -w 'test/**'":                      "mocha in .: TZ=UTC mocha 'test/**'",
		"npm-run-all --parallel lint only:*":                                                       "tape in .: tape test/*.js",
		"MODE=x nyc npm run inner -- --serial":                                                     "ava in .: MODE=x ava --serial",
		"yarn inner --verbose":                                                                     "ava in .: ava",
		"pnpm exec vitest run --coverage --reporter dot src":                                       "vitest in .: vitest src",
		"node --experimental-vm-modules node_modules/jest/bin/jest.js --bail 1 -i":                 "jest in .: node --experimental-vm-modules node_modules/jest/bin/jest.js -i",
		"react-scripts build && react-scripts test --env=jsdom":                                    "jest in .: react-scripts test --env=jsdom",
		"concurrently 'npm:inner' 'tsc --noEmit'":                                                  "ava in .: ava",
		"cd test && tap -R dot --100 a.js":                                                         "tap in test: tap test/a.js",
		"tsx --test --test-reporter spec test":                                                     "node in .: node --import=tsx test",
		"node --test --test-global-setup=./up.js --disable-warning DEP0040 test":                   "node in .: node --test-global-setup=./up.js --disable-warning DEP0040 test",
		"node --test-global-setup ./up.js --unknown-flag value --test test/a.js":                   "node in .: node --test-global-setup ./up.js --unknown-flag value test/a.js",
		"node --experimental-test-snapshots --test $(find test -name '*.js') -C us":                "node in .: node --experimental-test-snapshots -C us",
		"standard --env mocha && npx xo --env jest && mocha -r esm":                                "mocha in .: mocha -r esm",
		"jest --coverageProvider v8 --reporters default jest-junit --colors src":                   "jest in .: jest --colors src",
		"vitest --coverage.enabled --dom --coverage.reportsDirectory out --outputFile.junit a.xml": "vitest in .: vitest --dom",
		"nyc --require @babel/register -i=./b.js mocha":                                            "mocha in .: mocha --require @babel/register --require ./b.js",
		"(cd docs && export A=1 && make) && (cd test; (ava)) && tape 'test/*.@(js|ts)'":            "ava in test: ava; tape in .: tape test/*.{js,ts}",
		"npm test": "",
	} {
		scripts, _ := json.Marshal(map[string]string{"test": script, "inner": "ava", "only:one": "tape test/*.js | faucet", "lint": "xo"})
		got := describe(read(t, fmt.Sprintf("-- package.json --\n\uFEFF{\"scripts\": %s}\n-- test/a.js --\n", scripts)).Jobs())
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", script, got, want)
		}
	}
}

func TestAWorkspaceBuildsWhatItsTestsImportInOrder(t *testing.T) {
	t.Parallel()
	p := read(t, `
-- package.json --
{"workspaces": {"packages": ["p/*", "!p/left-out"]}, "scripts": {"test": "pnpm -r test"}}
-- p/app/package.json --
{"name": "app", "main": "dist/a.js", "dependencies": {"built": "*"}, "scripts": {"test": "jest", "build": "make app"}}
-- p/built/package.json --
{"name": "built", "exports": {".": "./dist/a.js"}, "dependencies": {"plain": "*"}, "scripts": {"build": "make built"}}
-- p/plain/package.json --
{"name": "plain", "main": "a.js", "dependencies": {"under": "*", "built": "*"}, "scripts": {"test": "mocha", "build": "make plain"}}
-- p/plain/a.js --
-- p/under/package.json --
{"name": "under", "main": "lib", "scripts": {"build": "make under"}}
-- p/left-out/package.json --
{"scripts": {"test": "ava"}}
`)
	if got := describe(p.Jobs()); got != "jest in p/app: jest; mocha in p/plain: mocha" {
		t.Errorf("got %s", got)
	}
	var built []string
	for _, command := range p.Builds(p.Jobs(), func(string) bool { return false }) {
		_, name, _ := strings.Cut(command[2], "make ")
		built = append(built, name)
	}
	if !slices.Equal(built, []string{"under", "built"}) {
		t.Errorf("got %q", built)
	}
}

func TestWhatNycPreloadsIsStillLoaded(t *testing.T) {
	t.Parallel()
	for _, archive := range []string{
		`{"scripts": {"test": "nyc mocha -R dot"}, "nyc": {"require": ["ts-node/register"]}}`,
		`{"scripts": {"test": "nyc npm run unit", "unit": "mocha -R dot"}}` + "\n-- .nycrc --\n" + `{"require": "ts-node/register"}`,
	} {
		if got := describe(read(t, "-- package.json --\n"+archive).Jobs()); got != "mocha in .: mocha --require ts-node/register -R dot" {
			t.Errorf("%s\ngot %s", archive, got)
		}
	}
}

func TestACompilerThatRunsBeforeTheTestsIsTheirBuild(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"rollup -c": 1, "babel src -d lib": 1, "tsc": 1, "tsc --noEmit": 0, "eslint .": 0} {
		p := read(t, fmt.Sprintf("-- package.json --\n{\"scripts\": {\"pretest\": %q, \"test\": \"mocha\"}}", script))
		if got := p.Builds(p.Jobs(), func(string) bool { return false }); len(got) != want {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestABuildBetweenTwoRunsOfTestsIsMade(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"vitest run && yarn build && vitest run -c built.ts": 1, "vitest run && yarn build": 0} {
		p := read(t, fmt.Sprintf("-- package.json --\n{\"scripts\": {\"build\": \"tsup\", \"test\": %q}}", script))
		if got := p.Builds(p.Jobs(), func(string) bool { return false }); len(got) != want {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestWhatATestImportsFromAMissingFolderIsBuilt(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]int{
		"require('../dist/a')": 1, "await import('../dist/a.js')": 1, "import a from '..'": 1, "read('../dist/a.js')": 0, "require('../src/a')": 0,
	} {
		p := read(t, `-- package.json --
{"main": "dist/a.js", "scripts": {"build": "make", "test": "mocha"}}
-- test/a.js --
`+source)
		if got := p.Builds(p.Jobs(), func(string) bool { return true }); len(got) != want {
			t.Errorf("%s: got %q", source, got)
		}
	}
}
