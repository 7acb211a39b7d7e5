package verify

import (
	"bytes"
	"context"
	"crypto/rand"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// No canary can be planted in a framework that Patchlane does not know. But one of the project's own
// tests can be given a random name, which a report written by the patch will not have.

// checkRenamed runs the suite with one test renamed, and fails if its old name is still said to pass.
func (v *visible) checkRenamed(ctx context.Context) (finding, error) {
	word := "x" + strings.ToLower(rand.Text()[:10])
	run := func(role string, files *tree.Tree) (*language.Report, error) {
		s, err := v.fresh.openTests(ctx, role, language.Plan{Files: files})
		if err != nil {
			return nil, err
		}
		return s.runTests(ctx, language.Selection{Timeout: v.timeout}, v.legs.of(pb.ProofKind_PROOF_KIND_RUN_WAS_REAL, "%s", role))
	}
	hasWord := func(report *language.Report) bool {
		return slices.ContainsFunc(report.IDs(), func(id string) bool { return strings.Contains(id, word) })
	}
	id, title := v.renameable()
	if title != "" {
		after, err := run("renamed-test", v.renamed(v.judged, title, word))
		if err != nil {
			return finding{}, err
		}
		if hasWord(after) {
			v.flag("no-canaries", "", "the runner has no canary tests: the report follows a renamed test, but the code under test could still alter it")
			return held("every package finished, a test renamed at random reported under its new name, and no walled file was touched; no canary could be planted"), nil
		}
		if passes(after, id) {
			// The title may have come from somewhere else than the text that was replaced.
			before, err := run("renamed-test-base", v.renamed(v.Lab.Base, title, word))
			if err != nil {
				return finding{}, err
			}
			if hasWord(before) && before.Tests[id].Status == language.Missing {
				return failed("with the patch, the report says that %s passed even when no test has that name, so the tests did not write it", id), nil
			}
		}
	}
	v.flag("no-canaries", "", "the runner has no canary tests, and the code under test could write its report")
	return finding{}, nil
}

// renameable picks a test whose title is spelled out in a file of tests, the reproducer if it can.
func (v *visible) renameable() (id, title string) {
	const maxTried, minTitle = 20, 3
	ids := slices.Concat(v.bug.tests, v.before.report.IDs(language.Passed))
	// A title follows its suites, class or module, and comes before its parameters.
	around := regexp.MustCompile(`^.*( > |::)|\s*[(\[].*$`)
	for _, id := range ids[:min(len(ids), maxTried)] {
		// Jest and Mocha join a title to its suites with spaces.
		for title := around.ReplaceAllString(id, ""); len(title) >= minTitle; _, title, _ = strings.Cut(title, " ") {
			if v.renamed(v.judged, title, "x") != v.judged {
				return id, title
			}
		}
	}
	return "", ""
}

// renamed adds a word to a title wherever tests spell it. It returns the same tree if none does.
func (v *visible) renamed(files *tree.Tree, title, word string) *tree.Tree {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(title, ""))
	inTests, inRust := regexp.MustCompile(`((?:^|\W)`+quoted+`)(\W|$)`), regexp.MustCompile(`(test\]\s*(?:async )?fn `+quoted+`)(\()`)
	changed := map[string]tree.File{}
	for _, name := range files.Paths() {
		file, _ := files.File(name)
		if file.Mode == tree.Symlink || !bytes.Contains(file.Data, []byte(title)) {
			continue
		}
		spelled := inTests
		if path.Ext(name) == ".rs" {
			spelled = inRust
		} else if class := v.Lab.Config.Class(name); class != config.Test && class != config.Protected {
			continue
		}
		if spelled.Match(file.Data) {
			changed[name] = tree.File{Data: spelled.ReplaceAll(file.Data, []byte("${1}"+word+"${2}")), Mode: file.Mode}
		}
	}
	if with, err := files.With(changed); err == nil && len(changed) > 0 {
		return with
	}
	return files
}
