package javascript

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// testScript is how the project's own `npm test` starts node.
type testScript struct {
	env, flags []string
	// patterns are files, folders and globs. Without any, node's own rules apply.
	patterns []string
}

// readTestScript reads the first script that has node's --test, starting with the one named test.
func readTestScript(scripts map[string]string) testScript {
	for _, name := range slices.Concat([]string{"test", "test:unit", "unit"}, slices.Sorted(maps.Keys(scripts))) {
		for _, command := range projectfile.Script(scripts[name]) {
			words := slices.Concat(command.Env, command.Words)
			program := slices.IndexFunc(words, func(word string) bool { return word == "node" || word == "tsx" })
			if program >= 0 && slices.Contains(words, "--test") {
				return readCommand(words[:program], words[program], words[program+1:])
			}
		}
	}
	return testScript{}
}

func readCommand(before []string, program string, args []string) testScript {
	var script testScript
	for _, word := range before {
		if name, _, ok := strings.Cut(word, "="); ok && name == strings.ToUpper(name) && name != "NODE_OPTIONS" && name != "NODE_V8_COVERAGE" {
			script.env = append(script.env, word)
		} else if name == "NODE_OPTIONS" {
			args = append(strings.Fields(strings.TrimPrefix(word, "NODE_OPTIONS=")), args...)
		}
	}
	if program == "tsx" {
		script.flags = []string{"--import=tsx"}
	}
	takesValue := strings.Fields(`-r --require --import --loader --experimental-loader -C --conditions --env-file --test-reporter
		--test-reporter-destination --test-concurrency --test-timeout --test-name-pattern --test-skip-pattern`)
	for i := 0; i < len(args); i++ {
		flag := args[i : i+1]
		if slices.Contains(takesValue, args[i]) && i+1 < len(args) {
			flag = args[i : i+2]
			i++
		}
		switch word := flag[0]; {
		case strings.ContainsAny(word, "$`"):
			// Only a shell could say which files these are.
			script.patterns = nil
			return script
		case !strings.HasPrefix(word, "-"):
			script.patterns = append(script.patterns, path.Clean(word))
		case word == "--test-force-exit" || strings.HasPrefix(word, "--test-timeout"),
			!strings.HasPrefix(word, "--test") && !strings.Contains(word, "coverage") && word != "--watch" && word != "--":
			script.flags = append(script.flags, flag...)
		}
	}
	return script
}

// runs reports whether a file is one of the project's test files.
func (r *Runner) runs(name string, files *tree.Tree) bool {
	if !isScript(name) || strings.Contains("/"+name, "/node_modules/") || strings.HasSuffix(name, ".d.ts") {
		return false
	}
	usesRunner := strings.Contains(stage.Text(files, name), "node:test")
	stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
	// Held-out tests need not lie where the project keeps its own.
	isAdded := files.Has(name) && !r.Base.Has(name) && usesRunner && strings.HasSuffix(path.Ext(name), "js")
	if len(r.script.patterns) > 0 {
		return isAdded || slices.ContainsFunc(r.script.patterns, func(pattern string) bool {
			return doublestar.MatchUnvalidated(pattern, name) ||
				(pattern == "." || strings.HasPrefix(name, pattern+"/")) && (usesRunner || hasTestName(name, stem))
		})
	}
	return files.Has(name) && r.Config.Class(name) == config.Test && (usesRunner || hasTestName(name, stem))
}

// hasTestName is node's own rule for JavaScript files.
func hasTestName(name, stem string) bool {
	return strings.HasSuffix(path.Ext(name), "js") && (strings.Contains("/"+name, "/test/") ||
		doublestar.MatchUnvalidated("{test,test-*,*.test,*-test,*_test}", stem))
}
