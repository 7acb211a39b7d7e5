package examples

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

const leastWriting = time.Second

// writeTests gives each example a test of its result with the patch and, where that differs, one of
// its result on the base. A crash or a hang is nothing to expect.
func (s *search) writeTests(ctx context.Context, shown []*observation, described []*pb.Example) error {
	if !s.CheckTests {
		// Nobody has asked for the tests yet, so they get what is left of the time, or at least a fair try.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, latest(s.until(1), time.Now().Add(3*s.leastBatch+leastWriting)))
		defer cancel()
	}
	err := s.onBothSides(func(on *side) error {
		writer, ok := on.program.(example.Writer)
		if !ok {
			return nil
		}
		var cases []example.Case
		var of []*pb.Example
		for i, seen := range shown {
			e := described[i]
			name := strings.TrimPrefix(e.GetName(), namePrefix)
			switch {
			case on == s.patch && !broke(seen.after):
				cases = append(cases, example.Case{Name: name, Comment: comment(e, e.GetAfter()), Trial: seen.trial.patch, Call: seen.afterIndex})
				of = append(of, e)
			case on == s.base && !broke(seen.before) && e.GetKind() != pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE:
				cases = append(cases, example.Case{Name: name, Comment: comment(e, e.GetBefore()), Trial: seen.trial.base, Call: seen.beforeIndex})
				of = append(of, e)
			}
		}
		if len(cases) == 0 {
			return nil
		}
		files, err := writer.Write(ctx, cases)
		for i, file := range files {
			if tree.CheckPath(file.Path) == nil && !on.subject.Files.Has(file.Path) && s.Lab.IsTest(file.Path) {
				s.keepTest(of[i], on, file)
			}
		}
		return err
	})
	if s.CheckTests {
		return cmp.Or(s.dropFailingTests(ctx, described), err)
	}
	return err
}

func (s *search) keepTest(e *pb.Example, on *side, file example.File) {
	test := func(source string) *pb.ExampleTest {
		return &pb.ExampleTest{Name: file.Test, File: &pb.File{Path: file.Path, Content: []byte(source)}}
	}
	if on == s.base {
		e.TestOfBefore = test(file.Source)
		return
	}
	e.TestOfAfter = test(file.Source)
	if file.Opposite != "" {
		e.TestOfAnyOther = test(file.Opposite)
	}
}

func comment(e *pb.Example, result string) string {
	return fmt.Sprintf("%s gives %s.", wording.ExampleCall(e), result)
}

// dropFailingTests runs the written tests with the patch, and keeps those that pass.
func (s *search) dropFailingTests(ctx context.Context, described []*pb.Example) error {
	written := measure.Where(described, func(e *pb.Example) bool { return e.GetTestOfAfter() != nil })
	passed := map[*pb.Example]bool{}
	err := s.runTests(ctx, written, passed)
	for _, e := range written {
		if !passed[e] {
			e.TestOfAfter = nil
		}
	}
	return err
}

// runTests halves the set where it does not build, since one file can spoil its neighbours.
func (s *search) runTests(ctx context.Context, written []*pb.Example, passed map[*pb.Example]bool) error {
	if len(written) == 0 {
		return nil
	}
	var files []*pb.File
	var names []string
	for _, e := range written {
		files, names = append(files, e.GetTestOfAfter().GetFile()), append(names, e.GetTestOfAfter().GetName())
	}
	withTests, err := tree.WithFiles(s.After, files)
	if err != nil {
		return err
	}
	opened, err := s.pool.Open(ctx, Role, withTests)
	if err != nil {
		return err
	}
	report, err := opened.Workspace.RunTests(ctx, names)
	if err != nil {
		return err
	}
	if half := len(written) / 2; report.Fault != "" && half > 0 {
		return cmp.Or(s.runTests(ctx, written[:half], passed), s.runTests(ctx, written[half:], passed))
	}
	for i, e := range written {
		passed[e] = slices.ContainsFunc(report.IDs(language.Passed), func(id string) bool { return s.Lab.Match(names[i], id) })
	}
	return nil
}
