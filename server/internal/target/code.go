package target

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// What the verifier needs to know of a target's languages.

var settingsExtensions = strings.Fields(".ini .toml .cfg .pth")

// IsTest reports whether a path is a test, or a test's data or helper.
func (t *Target) IsTest(name string) bool { return t.Config.Class(name) == config.Test }

// ClassIn classifies a file of a patched tree, whose source may show that a new data file is no test's.
func (t *Target) ClassIn(patched *tree.Tree, name string) config.Class {
	return t.Config.ClassIn(patched, name)
}

// IsCode reports whether a file is in a programming language, the shell's aside.
func (t *Target) IsCode(name string) bool {
	return config.IsCode(name) && !config.ShellScripts.Match(path.Base(name))
}

// IsLoadedUnasked reports whether a runner may load a file just because it is there, and let it change results.
func (t *Target) IsLoadedUnasked(name string) bool {
	if config.ConventionsOf(name).LoadedUnasked.Match(path.Base(name)) {
		return true
	}
	return t.Config.Class(name) == config.Protected && (t.IsCode(name) || slices.Contains(settingsExtensions, path.Ext(name)))
}

// SteersTests reports whether a test file would decide how the other tests run.
func (t *Target) SteersTests(name string, source []byte) bool {
	return language.SteersTests(name, source)
}

// HasCanaries reports whether the runner can plant tests of its own.
func (t *Target) HasCanaries() bool {
	tester, ok := language.TesterOf(t.Config)
	return ok && tester.HasCanaries(t.Config)
}

// Clues is where a patch that is fitted to the reproducer would copy its values from.
type Clues struct {
	// Tests holds ids, Files paths, and Words the parts of a command or a request.
	Tests, Files, Words []string
}

// Inspect reads the source that a patch changes. An objection rejects the patch; a flag is for its reviewer.
func (l *Lab) Inspect(ctx context.Context, patched *tree.Tree, clues Clues) (objections, flags []*pb.Flag, err error) {
	reproducer := l.Reader().ReproducerText(l.Base, clues.Tests, clues.Files, clues.Words)
	isTest := func(name string) bool { return l.ClassIn(patched, name) == config.Test }
	review, err := l.Reader().Inspect(ctx, inspect.Input{Before: l.Base, After: patched, Test: l.Config.Test, Reproducer: reproducer, IsTest: isTest})
	return review.Objections, review.Flags, err
}

// Reader reads the target's source.
func (l *Lab) Reader() language.Reader {
	return language.Reader{Config: l.Config, Isolated: l.isolated}
}

func (l *Lab) isolated(ctx context.Context, recipe sandbox.Recipe, command sandbox.Command) (result sandbox.Result, err error) {
	err = l.inBareSandbox(ctx, recipe, "parser", func(box sandbox.Sandbox) (err error) {
		result, err = box.Exec(ctx, command)
		return err
	})
	return result, err
}

// inBareSandbox gives use a sandbox that has one snapshot, and nothing of the target's.
func (l *Lab) inBareSandbox(ctx context.Context, recipe sandbox.Recipe, role string, use func(sandbox.Sandbox) error) error {
	bare, err := (&Lab{Target: l.Target, provider: l.provider, progress: l.progress}).With(ctx, recipe)
	if err != nil {
		return err
	}
	box, err := bare.create(ctx, sandbox.Spec{Role: role, Secret: true})
	if err != nil {
		return err
	}
	return errors.Join(use(box), box.Destroy(context.WithoutCancel(ctx)))
}

// DeclaredTests lists the names of the tests that the base's source spells out. They are for hints,
// so source that cannot be read only gives fewer.
func (l *Lab) DeclaredTests(ctx context.Context) []string {
	names, _ := l.Reader().DeclaredTests(ctx, l.Base)
	return names
}

// MissingName returns the line of a failure which says that a test uses a name that nothing declares, if there is one.
func (t *Target) MissingName(failure string) (line string) {
	for _, reader := range language.All[language.FaultReader]() {
		line = cmp.Or(line, reader.MissingName(failure))
	}
	return line
}

// DeclaredTwice reports whether a build failed because two files declare one name.
func (t *Target) DeclaredTwice(fault string) bool {
	return slices.ContainsFunc(language.All[language.FaultReader](), func(r language.FaultReader) bool { return r.DeclaredTwice(fault) })
}

// RenameTest adds a word to a test's title wherever tests spell it. It returns the same tree if none does.
func (t *Target) RenameTest(files *tree.Tree, title, word string) *tree.Tree {
	title = strings.ToValidUTF8(title, "")
	spelled := regexp.MustCompile(`((?:^|\W)` + regexp.QuoteMeta(title) + `)(\W|$)`)
	changed := map[string]tree.File{}
	for _, name := range files.Paths() {
		if files.Size(name) >= tree.LargeBytes {
			continue
		}
		file, _ := files.File(name)
		if file.Mode == tree.Symlink || !bytes.Contains(file.Data, []byte(title)) {
			continue
		}
		renamed := file.Data
		if tester, ok := language.Of[language.InlineTester](name); ok {
			renamed = tester.RenameTest(file.Data, title, word)
		} else if class := t.Config.Class(name); class == config.Test || class == config.Protected {
			renamed = spelled.ReplaceAll(file.Data, []byte("${1}"+word+"${2}"))
		}
		if !bytes.Equal(renamed, file.Data) {
			changed[name] = tree.File{Data: renamed, Mode: file.Mode}
		}
	}
	if with, err := files.With(changed); err == nil && len(changed) > 0 {
		return with
	}
	return files
}
