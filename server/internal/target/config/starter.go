package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

const starterHead = "# How Patchlane builds and tests this project. Its manual lists every setting, in docs/targets.md.\n"

const starterTail = `
# Tests that no engineer sees. The folder's files are laid over the project to judge a patch.
# held_out: .held-out

# Tests, their data, and build and CI files are already out of a patch's reach. To add more:
# protected: [migrations/**]
`

const (
	goStarter = `runner: go
# go: {tags: [integration], race: true}
`
	pytestStarter = `runner: pytest
# The requirements that the project declares are installed. To add others:
# python: {requirements: [pytest-asyncio]}
# test: {args: [-m, not slow]}
`
	nodeStarter = `runner: node
# Flags and files come from the test script in package.json. To choose others:
# test: {args: [--import=tsx], files: [test/**/*.test.ts]}
`
	mavenStarter = `# Only prepare has the network. It asks for no real test, but makes Maven fetch all that tests need.
prepare: mvn -B -q test '-Dtest=*#noSuchTest' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false
build: mvn -B -q -o test-compile
test:
  command: mvn -B -q -o test -Dmaven.test.failure.ignore=true
  report: "**/target/surefire-reports/TEST-*.xml"
`
	cargoStarter = `# Only prepare has the network.
prepare:
  - mkdir -p "$CARGO_HOME"
  - cargo vendor --respect-source-config "$PREPARED/vendor" > /tmp/sources.toml; mv /tmp/sources.toml "$CARGO_HOME/config.toml"
build: cargo test --workspace --no-run
test:
  command: cargo test --workspace --no-fail-fast 2>&1
  format: cargo
env: {CARGO_TARGET_DIR: /scratch/target}
`
	cmakeStarter = `build:
  - cmake -S . -B /scratch/cmake
  - cmake --build /scratch/cmake --parallel 4
test:
  command: ctest --test-dir /scratch/cmake --output-junit /scratch/report.xml
  report: /scratch/report.xml
`
	makeStarter = `# Check these commands. The tests must print TAP ("1..2", "ok 1 - name", "not ok 2 - name"), or
# write JUnit XML to a file that test.report names.
# prepare: the command that downloads dependencies; only it has the network
build: make
test:
  command: make -s %s
  format: tap
`
)

// Starter returns a short, commented patchlane.yaml for a tree.
func Starter(base *tree.Tree) string { return starterHead + starterBody(base) + starterTail }

func starterBody(base *tree.Tree) string {
	runner, _ := detect(base)
	known := map[string]string{RunnerGo: goStarter, RunnerPytest: pytestStarter, RunnerNode: nodeStarter}
	makefile, _ := base.File("Makefile")
	switch script := npmStarter(base); {
	case runner != "":
		return known[runner]
	case base.Has("pom.xml"):
		return mavenStarter
	case base.Has("Cargo.toml"):
		return cargoStarter
	case script != "":
		return script
	case base.Has("CMakeLists.txt"):
		return cmakeStarter
	case slices.ContainsFunc(base.Paths(), func(name string) bool { return strings.HasSuffix(name, "_test.go") }):
		return goStarter
	case strings.Contains(string(makefile.Data), "\ncheck:") && !strings.Contains(string(makefile.Data), "\ntest:"):
		return fmt.Sprintf(makeStarter, "check")
	case base.Has("package.json") && !base.Has("Makefile"):
		return nodeStarter
	}
	return fmt.Sprintf(makeStarter, "test")
}
