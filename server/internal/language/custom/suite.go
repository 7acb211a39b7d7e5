package custom

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/report"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// wholeRun is the one package.
const wholeRun = "the test command"

type suite struct {
	*stage.Stage
	runner *Runner
}

// Build implements language.Runner.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	built, err := stage.Build(ctx, box, plan, stage.Programs(), r.Config.Build)
	return &suite{Stage: built, runner: r}, err
}

// Run always runs the whole suite, as it knows no way to ask for less.
func (s *suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	return s.Stage.Run(ctx, func(into *language.Report) error {
		// A report that the tree or its build left must not be taken for this run's.
		stale, err := s.reportFiles(ctx)
		if err == nil {
			err = s.Remove(ctx, stale)
		}
		if err != nil {
			return err
		}
		result, err := s.Exec(ctx, sandbox.Command{Args: s.runner.Config.Test.Command, Timeout: selection.Timeout, Keep: s.keep()})
		if err != nil {
			return err
		}
		reports, err := s.collect(ctx, result)
		if err != nil {
			return err
		}
		s.read(into, reports, result)
		return nil
	})
}

// keep picks the lines that hold the results. JUnit XML on standard output is needed whole.
func (s *suite) keep() func([]byte) bool {
	if s.runner.Config.Test.Report != "" {
		return sandbox.KeepEnds
	}
	return map[string]func([]byte) bool{config.FormatTAP: report.IsTAPLine, config.FormatCargo: report.IsCargoLine}[s.runner.Config.Test.Format]
}

// reportFiles lists the regular files that match test.report, by absolute path.
func (s *suite) reportFiles(ctx context.Context) ([]string, error) {
	pattern := s.runner.Config.Test.Report
	if pattern == "" {
		return nil, nil
	}
	if !path.IsAbs(pattern) {
		pattern = path.Join(sandbox.WorkDir, pattern)
	}
	dir, _ := doublestar.SplitPattern(pattern)
	result, err := s.Box.Exec(ctx, sandbox.Command{Args: []string{"find", dir, "-type", "f", "-print0"}})
	return slices.DeleteFunc(slices.Sorted(strings.SplitSeq(string(result.Stdout), "\x00")), func(name string) bool {
		return !doublestar.MatchUnvalidated(pattern, name)
	}), err
}

// source is one report, and what to call it.
type source struct {
	name string
	data []byte
}

func (s *suite) collect(ctx context.Context, result sandbox.Result) ([]source, error) {
	if s.runner.Config.Test.Report == "" {
		return []source{{"the test command's output", result.Stdout}}, nil
	}
	names, err := s.reportFiles(ctx)
	if err != nil {
		return nil, err
	}
	var reports []source
	for total := 0; len(names) > 0 && total <= 4*report.MaxBytes; names = names[1:] {
		files, err := language.Get(ctx, s.Box, names[0], nil)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		data, err := report.Read(files.Open(path.Base(names[0])))
		if err != nil {
			return nil, err
		}
		reports, total = append(reports, source{strings.TrimPrefix(names[0], sandbox.WorkDir+"/"), data}), total+len(data)
	}
	if len(names) > 0 {
		return nil, fmt.Errorf("the test reports together are larger than the limit of %d MiB", 4*report.MaxBytes>>20)
	}
	return reports, nil
}

func (s *suite) read(into *language.Report, reports []source, result sandbox.Result) {
	parse := map[string]func([]byte) (report.Results, error){
		config.FormatJUnit: report.JUnit, config.FormatTAP: report.TAP, config.FormatCargo: report.Cargo,
	}[s.runner.Config.Test.Format]
	pkg := language.Package{
		Finished: result.Exceeded == "",
		Output:   text.Clip(slices.Concat(result.Stdout, result.Stderr), stage.MaxOutput),
	}
	if len(reports) == 0 {
		pkg.Fault = fmt.Sprintf("no file matches %s: the test command %s", s.runner.Config.Test.Report, stage.Describe(result))
	}
	for _, from := range reports {
		results, err := parse(from.data)
		if err != nil {
			pkg.Fault = fmt.Sprintf("%s cannot be read: %v. The test command %s", from.name, err, stage.Describe(result))
		}
		if results.Unfinished != "" {
			pkg.Finished = false
			pkg.Output += "\n" + from.name + ": " + results.Unfinished
		}
		for _, test := range results.Tests {
			test.Package, test.File = wholeRun, strings.TrimPrefix(test.File, sandbox.WorkDir+"/")
			test.Output, test.Failure = text.Clip(test.Output, stage.MaxOutput), text.Clip(test.Failure, stage.MaxOutput)
			into.AddDistinct(test.Name, test.Outcome)
		}
	}
	pkg.Finished = pkg.Finished && pkg.Fault == ""
	pkg.Failed = result.ExitCode != 0 && len(into.IDs(language.Failed)) == 0
	into.Packages[wholeRun], into.Fault = pkg, pkg.Fault
}
