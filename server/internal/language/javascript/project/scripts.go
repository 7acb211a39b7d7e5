package project

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
)

// word is one word of a script: what it means, and how the shell must be given it.
type word struct{ text, typed string }

// step is a command that a script comes down to, once the scripts that it calls are followed.
type step struct {
	dir string
	// scripts names those that led to it, outermost first.
	scripts    []string
	env, words []word
	// wrappers are the words that stood before the calls of those scripts, as in "nyc npm run unit".
	wrappers []string
	// fansOut says that it runs a script in the workspace's other packages.
	fansOut bool
}

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	managers   = []string{"npm", "pnpm", "yarn", "bun"}
	// Such as "pnpm -r test", "npm test --workspaces" or "yarn workspaces foreach run test".
	fanOutWord    = regexp.MustCompile(`^(-r|--recursive|recursive|-F|--filter|-w|-ws|--workspaces?|workspaces?)(=|$)`)
	fanOutProgram = []string{"turbo", "lerna", "nx", "wsrun", "ultra", "lage", "moon"}
	sequencers    = []string{"npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently"}
)

// steps follows a script, with those that npm runs before it.
func (pkg *Package) steps(name string) []step { return pkg.follow(step{dir: pkg.Dir}, name, nil) }

func (pkg *Package) follow(from step, name string, more []word) []step {
	script, exists := pkg.Scripts[name]
	if !exists || slices.Contains(from.scripts, name) {
		return nil
	}
	steps := pkg.follow(from, "pre"+name, nil)
	from.scripts = append(slices.Clone(from.scripts), name)
	return append(steps, pkg.read(from, script, more)...)
}

// read gives more to the script's last command, as npm does with what follows "--".
func (pkg *Package) read(start step, script string, more []word) (steps []step) {
	commands := projectfile.Script(script)
	// Each subshell has a folder and variables of its own.
	shells := map[uint]*step{}
	for i, command := range commands {
		from := &start
		for _, subshell := range command.Subshells {
			shells[subshell] = cmp.Or(shells[subshell], new(*from))
			from = shells[subshell]
		}
		next := *from
		next.env, next.words = slices.Clone(from.env), wordsOf(command)
		if i == len(commands)-1 {
			next.words = append(next.words, more...)
		}
		next.takeVariables()
		switch {
		case len(next.words) == 0:
			from.env = next.env
		case next.words[0].text == "cd" && len(next.words) == 2:
			from.dir = path.Join(from.dir, next.words[1].text)
		default:
			steps = append(steps, pkg.expand(next)...)
		}
	}
	return steps
}

func wordsOf(command projectfile.Command) (words []word) {
	for i, meant := range slices.Concat(command.Env, command.Words) {
		typed := text.ShellWords(meant)
		if len(command.Typed) == len(command.Env)+len(command.Words) {
			typed = command.Typed[i]
		}
		words = append(words, word{meant, typed})
	}
	return words
}

// takeVariables moves the leading assignments to env, also those of a program that only sets them.
func (s *step) takeVariables() {
	for ; len(s.words) > 0; s.words = s.words[1:] {
		if first := s.words[0]; assignment.MatchString(first.text) {
			s.env = append(s.env, first)
		} else if !slices.Contains([]string{"cross-env", "env", "export"}, first.text) {
			return
		}
	}
}

// expand follows a command that calls other scripts, behind any wrapper such as nyc.
func (pkg *Package) expand(s step) []step {
	texts := textsOf(s.words)
	at := slices.IndexFunc(texts, func(text string) bool {
		return slices.Contains(managers, text) || slices.Contains(sequencers, text) || slices.Contains(fanOutProgram, text)
	})
	if run := slices.Index(texts, "--run"); texts[0] == "node" && run > 0 {
		return pkg.call(s, s.words[run+1:])
	}
	switch {
	case at < 0:
		return []step{s}
	case slices.Contains(sequencers, texts[at]):
		return pkg.callEach(s, texts[at+1:])
	}
	own := texts[at+1:]
	if end := slices.IndexFunc(own, func(text string) bool { return text == "--" || frameworkOf(text) != "" }); end >= 0 {
		own = own[:end]
	}
	s.fansOut = slices.Contains(fanOutProgram, texts[at]) || slices.ContainsFunc(own, fanOutWord.MatchString)
	if s.fansOut {
		return []step{s}
	}
	s.wrappers = slices.Concat(s.wrappers, texts[:at])
	return pkg.call(s, s.words[at+1:])
}

// call follows what comes after "npm". Yarn and pnpm run a program where no script has its name.
func (pkg *Package) call(s step, words []word) []step {
	at := slices.IndexFunc(words, func(w word) bool { return w.text != "run" && w.text != "run-script" && !strings.HasPrefix(w.text, "-") })
	if at < 0 || pkg.Scripts[words[at].text] == "" || slices.Contains(s.scripts, words[at].text) {
		return []step{s}
	}
	more := words[at+1:]
	if dashes := slices.Index(textsOf(more), "--"); dashes >= 0 {
		more = more[dashes+1:]
	} else if slices.Contains(textsOf(s.words), "npm") {
		more = nil
	}
	return pkg.follow(s, words[at].text, more)
}

// callEach follows the arguments of npm-run-all or concurrently: "test:*", "npm:lint", or a whole command.
func (pkg *Package) callEach(s step, tasks []string) (steps []step) {
	asPath := func(name string) string { return strings.ReplaceAll(name, ":", "/") }
	for _, task := range tasks {
		pattern, _, _ := strings.Cut(task, " ")
		if manager, name, _ := strings.Cut(pattern, ":"); slices.Contains(managers, manager) && name != "" {
			pattern = name
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(pkg.Scripts)), func(name string) bool { return !doublestar.MatchUnvalidated(asPath(pattern), asPath(name)) })
		for _, name := range names {
			steps = append(steps, pkg.follow(s, name, nil)...)
		}
		if len(names) == 0 && strings.Contains(task, " ") {
			steps = append(steps, pkg.read(s, task, nil)...)
		}
	}
	return steps
}

func textsOf(words []word) (texts []string) {
	for _, w := range words {
		texts = append(texts, w.text)
	}
	return texts
}

func typedOf(words []word) (typed []string) {
	for _, w := range words {
		typed = append(typed, w.typed)
	}
	return typed
}
