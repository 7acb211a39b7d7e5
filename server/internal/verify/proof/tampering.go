package proof

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// tampering fails a run that changes a file which judges it, unless the base's run changes that file too.
func (p *Patch) tampering(ctx context.Context, build *measure.Build, usual map[string]bool) (Result, error) {
	names, err := build.Tampered(ctx, usual)
	var questions []*pb.Question
	for _, name := range names {
		if !p.reproducerMayRewrite(name) {
			return failed("with the patch, running the tests changes %s, which judges it", name), err
		}
		questions = append(questions, aboutFile(ChangedTest, name, "", "With the patch, running the tests rewrites %s. The reproducer names that file, and may do so once it passes.", name))
	}
	return Result{Questions: questions}, err
}

// reachesFiles matches code that could change a file, such as "os.WriteFile(name, data, 0o644)".
var reachesFiles = regexp.MustCompile(`(?i)write|open|create|rename|remove|unlink|link|copy|truncate|dump|save|exec|spawn|system|process|syscall|\bfs\b`)

// reproducerMayRewrite reports whether a data file is likelier the reproducer's to change than the
// patch's. On the base the reproducer stops early, so that is no control for it.
func (p *Patch) reproducerMayRewrite(name string) bool {
	lab, base := p.base.Lab, []byte(path.Base(name))
	if lab.IsCode(name) || !lab.IsTest(name) || !lab.Base.Has(name) {
		return false
	}
	for _, hunk := range tree.Hunks(lab.Base, p.delivered) {
		added := []byte(strings.Join(hunk.Added, ""))
		if hunk.Whole != nil && hunk.Whole.New != nil {
			added = hunk.Whole.New.Data
		}
		if bytes.Contains(added, base) || lab.IsCode(hunk.Path) && reachesFiles.Match(added) {
			return false
		}
	}
	green, err := p.greenRuns()
	return err == nil && slices.ContainsFunc(green.reports, func(report *language.Report) bool {
		return slices.ContainsFunc(p.base.bug.Tests, func(id string) bool {
			file, _ := lab.Base.File(report.Tests[id].File)
			return bytes.Contains(file.Data, base)
		})
	})
}
