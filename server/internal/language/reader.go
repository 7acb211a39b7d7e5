package language

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Reader reads a target's source, each file in its own language, and runs none of it.
type Reader struct {
	Config *config.Config
	// Isolated runs a command, such as a language's own parser, in a new sandbox. That holds the
	// recipe's snapshot and nothing of the target, so source goes in on standard input.
	Isolated func(ctx context.Context, recipe sandbox.Recipe, command sandbox.Command) (sandbox.Result, error)
}

// Sources is some files of one language, and the tree that holds them.
type Sources struct {
	Reader
	Files *tree.Tree
	Names []string
}

// Read returns a file's content. It follows a link, since the language's tools will.
func (s Sources) Read(name string) []byte {
	resolved, _ := s.Files.Resolve(name)
	file, _ := s.Files.File(resolved)
	return file.Data
}

// Scan is Language.Inspect for a language that reads one file at a time, in this process.
func (s Sources) Scan(in inspect.Input, scan func(in inspect.Input, name string, source []byte) []inspect.Hit) (inspect.Hits, error) {
	hits := inspect.Hits{}
	for _, name := range s.Names {
		hits[name] = scan(in, name, s.Read(name))
	}
	return hits, nil
}

// each calls visit for each language that is a T, with its share of the named files.
func each[T any](r Reader, files *tree.Tree, names []string, visit func(T, Sources) error) error {
	for _, language := range registered {
		sources := Sources{Reader: r, Files: files}
		sources.Names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return config.ConventionsOf(name) != language.Conventions() || !files.Has(name) || len(sources.Read(name)) > inspect.MaxSourceBytes
		})
		if able, ok := language.(T); ok && len(sources.Names) > 0 {
			if err := visit(able, sources); err != nil {
				return fmt.Errorf("reading %s source: %w", language.Conventions().Name, err)
			}
		}
	}
	return nil
}

// Inspect reviews the files that differ between two trees.
func (r Reader) Inspect(ctx context.Context, in inspect.Input) (inspect.Review, error) {
	var changed []string
	for _, change := range tree.Compare(in.Before, in.After) {
		changed = append(changed, change.Path)
	}
	hits := []inspect.Hits{{}, {}}
	for side, files := range []*tree.Tree{in.Before, in.After} {
		err := each(r, files, changed, func(language Language, sources Sources) error {
			found, err := language.Inspect(ctx, sources, in)
			maps.Copy(hits[side], found)
			return err
		})
		if err != nil {
			return inspect.Review{}, err
		}
	}
	return inspect.Compare(in, hits[0], hits[1]), nil
}

// DeclaredTests lists the names of the tests that a tree's test files spell out.
func (r Reader) DeclaredTests(ctx context.Context, files *tree.Tree) (names []string, err error) {
	err = each(r, files, files.Filter(r.isTest).Paths(), func(lister TestLister, sources Sources) error {
		declared, err := lister.DeclaredTests(ctx, sources)
		names = append(names, declared...)
		return err
	})
	return names, err
}

func (r Reader) isTest(name string) bool { return r.Config.Class(name) == config.Test }

// Declare returns a fix's parent, which holds the fix's tests, with the new declarations that those name.
func (r Reader) Declare(ctx context.Context, parent, fixed *tree.Tree, tests []string) (*tree.Tree, error) {
	var changed []string
	for _, change := range tree.Compare(parent, fixed) {
		if r.Config.Class(change.Path) == config.Source {
			changed = append(changed, change.Path)
		}
	}
	declared := map[string]tree.File{}
	err := each(r, fixed, changed, func(declarer Declarer, sources Sources) error {
		files, err := declarer.Declare(ctx, sources, parent, tests)
		maps.Copy(declared, files)
		return err
	})
	if err != nil {
		return nil, err
	}
	return parent.With(declared)
}

// Carry returns the files with some tests made to stand alone. The defining files hold those tests.
func (r Reader) Carry(ctx context.Context, files *tree.Tree, defining, ids []string) (*tree.Tree, error) {
	changed := map[string]tree.File{}
	err := each(r, files, defining, func(carrier Carrier, sources Sources) error {
		carried, err := carrier.Carry(ctx, sources, ids)
		maps.Copy(changed, carried)
		return err
	})
	if err != nil {
		return nil, err
	}
	return files.With(changed)
}

const maxReproducerText = 256 << 10

// ReproducerText gathers what a reproducer spells out: the source of its tests, its input files and
// the words of its command or request.
func (r Reader) ReproducerText(base *tree.Tree, ids, inputs, words []string) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(strconv.Quote(word) + "\n" + word + "\n")
	}
	for _, name := range base.Paths() {
		if text.Len() > maxReproducerText || base.Size(name) > maxReproducerText {
			continue
		}
		file, _ := base.File(name)
		quoter, quotes := Of[TestQuoter](name)
		isNamed := func(id string) bool { return strings.Contains(id, config.Stem(name)) }
		inline, mayHoldTests := Of[InlineTester](name)
		switch {
		case mayHoldTests && !r.isTest(name) && (slices.Contains(inputs, name) || slices.ContainsFunc(ids, isNamed)):
			text.Write(inline.WithTests(nil, file.Data))
		case quotes && r.isTest(name):
			text.WriteString(quoter.QuoteTests(name, file.Data, ids))
		case slices.Contains(inputs, name) || config.IsCode(name) && slices.ContainsFunc(ids, isNamed) && r.isTest(name):
			text.Write(file.Data)
		}
	}
	return text.String()
}

// SteersTests reports whether a test file would decide how the other tests run.
func SteersTests(name string, source []byte) bool {
	steerer, ok := Of[Steerer](name)
	return config.ConventionsOf(name).LoadedUnasked.Match(path.Base(name)) || ok && steerer.SteersTests(name, source)
}
