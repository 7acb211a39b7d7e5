package proof

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// No canary can be planted in a framework that Patchlane does not know. But one of the project's own
// tests can be given a random name, which a report written by the patch will not have.

// checkRenamed runs the suite with one test renamed, and fails if its old name is still said to pass.
func (p *Patch) checkRenamed(ctx context.Context, suite *suiteRun) (Result, error) {
	unchecked := Result{}.flagged("no-canaries", "", "the runner has no canary tests, and the code under test could write its report")
	id, title := p.renameable(suite.before.Report)
	if title == "" {
		return unchecked, nil
	}
	word := "x" + strings.ToLower(rand.Text()[:10])
	run := func(role string, files *tree.Tree) (*language.Report, error) {
		build, err := p.pool.OpenTests(ctx, role, language.Plan{Files: p.base.Lab.RenameTest(files, title, word)})
		if err != nil {
			return nil, err
		}
		return build.RunTests(ctx, language.Selection{Timeout: suite.timeout}, measure.MayHang, p.legs.Of(pb.ProofKind_PROOF_KIND_RUN_WAS_REAL, "%s", role))
	}
	hasWord := func(report *language.Report) bool {
		return slices.ContainsFunc(report.IDs(), func(id string) bool { return strings.Contains(id, word) })
	}
	after, err := run("renamed-test", p.tested)
	switch {
	case err != nil:
		return Result{}, err
	case hasWord(after):
		return held("every package finished, a test renamed at random reported under its new name, and no walled file was touched; no canary could be planted").
			flagged("no-canaries", "", "the runner has no canary tests: the report follows a renamed test, but the code under test could still alter it"), nil
	case !passes(after, id):
		return unchecked, nil
	}
	// The title may have come from somewhere else than the text that was replaced.
	before, err := run("renamed-test-base", p.base.unfixed)
	if err == nil && hasWord(before) && before.Tests[id].Status == language.Missing {
		return failed("with the patch, the report says that %s passed even when no test has that name, so the tests did not write it", wording.Test(id)), nil
	}
	return unchecked, err
}

// renameable picks a test whose title is spelled out in a file of tests, the reproducer if it can.
func (p *Patch) renameable(before *language.Report) (id, title string) {
	const maxTried = 20
	ids := slices.Concat(p.base.bug.Tests, before.IDs(language.Passed))
	for _, id := range ids[:min(len(ids), maxTried)] {
		for _, title := range titles(id) {
			if p.base.Lab.RenameTest(p.tested, title, "x") != p.tested {
				return id, title
			}
		}
	}
	return "", ""
}
