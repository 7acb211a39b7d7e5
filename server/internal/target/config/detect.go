package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// detect picks the runner that has the most test files. A Go module with tests comes first.
func detect(base *tree.Tree) (string, error) {
	tests := map[string]int{}
	var modules []string
	for _, name := range base.Paths() {
		file, _ := base.File(name)
		switch {
		case hasFolder(name, "node_modules", "vendor", "testdata"):
		case slices.Contains([]string{"go.mod", "package.json", "pyproject.toml"}, path.Base(name)) && strings.Contains(name, "/"):
			modules = append(modules, path.Dir(name))
		case strings.HasSuffix(name, "_test.go"):
			tests[RunnerGo]++
		case language(name) == python && testByName(name) && bytes.Contains(file.Data, []byte("def test")):
			tests[RunnerPytest]++
		case language(name) == javascript && bytes.Contains(file.Data, []byte("node:test")):
			tests[RunnerNode]++
		}
	}
	isModule := base.Has("go.mod") || base.Has("go.work")
	isPython := slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"}, base.Has)
	// A stray script does not make a project in another language a Python or Node one.
	isOther := slices.ContainsFunc([]string{"pom.xml", "build.gradle", "build.gradle.kts", "Cargo.toml"}, base.Has)
	testScript := Scripts(base)["test"]
	switch {
	case isModule && tests[RunnerGo] > 0:
		return RunnerGo, nil
	case tests[RunnerPytest] > tests[RunnerNode] && (isPython || !isOther && tests[RunnerGo] == 0):
		return RunnerPytest, nil
	case tests[RunnerNode] > 0 && (base.Has("package.json") || !isOther && tests[RunnerGo] == 0) || slices.Contains(strings.Fields(testScript), "--test"):
		return RunnerNode, nil
	case isModule:
		return RunnerGo, nil
	case isPython:
		return RunnerPytest, nil
	}
	advice := "run `patchlane init` there to write a " + FileName
	switch {
	case len(modules) > 0 && !isOther && testScript == "":
		advice = fmt.Sprintf("name the project's own folder, such as %s, or %s", modules[0], advice)
	case tests[RunnerGo] > 0:
		advice = "run `go mod init` there, or put `runner: go` in " + FileName
	}
	return "", fmt.Errorf("%w: it is not a Go module (no go.mod), and has no tests for pytest or Node's test runner; %s", ErrUnrecognised, advice)
}

// Scripts returns the scripts of a tree's package.json. npm reports a file that cannot be read.
func Scripts(base *tree.Tree) map[string]string {
	var manifest struct{ Scripts map[string]string }
	file, _ := base.File("package.json")
	_ = json.Unmarshal(bytes.TrimPrefix(file.Data, []byte("\uFEFF")), &manifest)
	return manifest.Scripts
}

// NpmInstall returns the command that fetches a project's dependencies. npm reads yarn.lock too.
func NpmInstall(base *tree.Tree, installScripts bool) Command {
	script := "npm install --ignore-scripts || npm install --ignore-scripts --legacy-peer-deps"
	if base.Has("package-lock.json") || base.Has("npm-shrinkwrap.json") {
		script = "npm ci --ignore-scripts || " + script
	}
	if installScripts {
		script += "; npm rebuild"
	}
	return Shell(script)
}
