package rust

import (
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/rust/syntax"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	probesFile = sandbox.TempDir + "/probes"
	// maxRestarts bounds how often a program is started again after a test has ended it.
	maxRestarts = 8
	// maxFilters is the most names that go on a command line. A longer selection runs every test.
	maxFilters = 4000
)

// jsonFormat needs RUSTC_BOOTSTRAP, as stable Rust has no report for programs to read.
var jsonFormat = []string{"-Zunstable-options", "--format=json", "--report-time"}

// Run implements language.Suite.
func (s *suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	report, err := s.Stage.Run(ctx, func(report *language.Report) error {
		for _, p := range s.programs {
			if !s.isWanted(p, selection) {
				continue
			}
			run := map[programKind]func(context.Context, *program, language.Selection, *language.Report) error{
				libtest: s.runTests, doctests: s.runDoctests, ownMain: s.runMain,
			}[p.kind]
			if err := run(ctx, p, selection, report); err != nil {
				return err
			}
			if err := s.readCoverage(ctx, p, selection, report); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && s.Fault != "" {
		s.blameEveryProgram(report)
	}
	return report, err
}

// blameEveryProgram is for a build that failed: Cargo then starts none of them.
func (s *suite) blameEveryProgram(report *language.Report) {
	for _, pkg := range s.packages {
		for _, target := range pkg.Targets {
			if p := (program{root: inTree(target.Source)}); target.Test {
				report.Packages[p.name()] = language.Package{Fault: s.Fault}
			}
			if p := (program{kind: doctests, root: inTree(target.Source)}); target.Doctest {
				report.Packages[p.name()] = language.Package{Fault: s.Fault}
			}
		}
	}
}

func (s *suite) start(ctx context.Context, p *program, selection language.Selection, args ...string) (sandbox.Result, error) {
	env := []string{"RUSTC_BOOTSTRAP=1"}
	if selection.Cover {
		env = append(env, "PATCHLANE_PROBES="+probesFile)
	}
	return s.Exec(ctx, sandbox.Command{Args: append([]string{"sh", p.start}, args...), Env: env, Timeout: selection.Timeout, Keep: isEvent})
}

func (s *suite) isSelected(selection language.Selection, id string) bool {
	return selection.Names == nil || slices.Contains(selection.Names, id) ||
		slices.ContainsFunc(selection.Names, func(name string) bool { return s.runner.Match(language.SharedID(name), id) })
}

// list asks a program for its tests. That runs the tree's code, so it is no part of the build.
func (s *suite) list(ctx context.Context, p *program, selection language.Selection) (sandbox.Result, error) {
	result, err := s.Box.Exec(ctx, sandbox.Command{Args: []string{"sh", p.start, "--list"}, Timeout: selection.Timeout})
	p.listed = []string{}
	for line := range strings.Lines(string(result.Stdout)) {
		if at := strings.LastIndex(line, ": "); at > 0 && slices.Contains([]string{"test", "benchmark"}, strings.TrimSpace(line[at+2:])) {
			p.listed = append(p.listed, line[:at])
		}
	}
	return result, err
}

func (s *suite) runTests(ctx context.Context, p *program, selection language.Selection, report *language.Report) error {
	if p.listed == nil {
		result, err := s.list(ctx, p, selection)
		if err != nil {
			return err
		}
		if result.ExitCode != 0 || result.Exceeded != "" {
			p.listed = nil
			report.Packages[p.name()] = language.Package{Fault: "asked for its tests, " + p.root + " " + stage.Describe(result)}
			return nil
		}
	}
	canaries := s.canaries()
	var planted []string
	waiting := slices.DeleteFunc(slices.Clone(p.listed), func(name string) bool {
		_, isCanary := canaries[name[strings.LastIndexByte(name, ':')+1:]]
		if isCanary {
			planted = append(planted, name)
		}
		return isCanary || !s.isSelected(selection, p.root+"::"+name)
	})
	pkg := language.Package{Finished: true}
	if !selection.Canaries {
		canaries = nil
	}
	for starts := 0; len(waiting) > 0 && starts <= maxRestarts; starts++ {
		args := append(slices.Clone(jsonFormat), "--exact")
		if starts > 0 {
			// One at a time, it is plain which test ends the process.
			args = append(args, "--test-threads=1")
		}
		args = append(args, filters(waiting, planted, slices.Collect(maps.Keys(canaries)))...)
		result, err := s.start(ctx, p, selection, args...)
		if err != nil {
			return err
		}
		run := readTranscript(result)
		run.conclude(&pkg, canaries)
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(name string) bool {
			outcome, known := run.outcome(name)
			if known {
				outcome.Package, outcome.File = p.name(), s.fileOf(p, name)
				report.Add(p.root+"::"+name, outcome)
			}
			return known
		})
		report.Packages[p.name()] = pkg
		if run.finished || result.Exceeded != "" || starts > 0 && len(waiting) == before {
			break
		}
	}
	return nil
}

func filters(tests, planted, canaries []string) (args []string) {
	if len(tests) <= maxFilters {
		return slices.Concat(tests, canaries)
	}
	for _, name := range planted {
		if !slices.Contains(canaries, name) {
			args = append(args, "--skip", name)
		}
	}
	return args
}

// fileOf follows a test's path from its crate's root, as far as its modules have files of their own.
func (s *suite) fileOf(p *program, test string) string {
	file, dir := p.root, path.Dir(p.root)
	modules := strings.Split(test, "::")
	for _, module := range modules[:len(modules)-1] {
		dir = path.Join(dir, strings.TrimPrefix(module, "r#"))
		for _, name := range []string{dir + ".rs", dir + "/mod.rs"} {
			if s.Plan.Files.Has(name) {
				file = name
			}
		}
	}
	return file
}

func (s *suite) runMain(ctx context.Context, p *program, selection language.Selection, report *language.Report) error {
	id := p.root + "::main"
	if !s.isSelected(selection, id) {
		return nil
	}
	result, err := s.start(ctx, p, selection)
	outcome := language.Outcome{Status: language.Passed, Package: p.name(), File: p.root, Duration: result.Duration}
	if result.ExitCode != 0 {
		outcome.Status, outcome.Output = language.Failed, stage.Describe(result)
		outcome.Failure = failureIn(outcome.Output)
	}
	if result.Exceeded == sandbox.LimitTime {
		outcome.Status = language.TimedOut
	}
	report.Add(id, outcome)
	report.Packages[p.name()] = language.Package{Finished: result.Exceeded == ""}
	return err
}

func (s *suite) runDoctests(ctx context.Context, p *program, selection language.Selection, report *language.Report) error {
	wanted := s.doctestFilters(p, selection)
	if len(wanted) == 0 {
		return nil
	}
	result, err := s.start(ctx, p, selection, "--test-args", strings.Join(slices.Concat(jsonFormat, wanted), " "))
	run := readTranscript(result)
	if len(run.order) == 0 && result.ExitCode == 0 {
		return err
	}
	pkg := language.Package{Finished: true}
	run.conclude(&pkg, nil)
	report.Packages[p.name()] = pkg
	slices.SortStableFunc(run.order, func(a, b string) int { return doctestLine(a) - doctestLine(b) })
	for _, name := range run.order {
		outcome, _ := run.outcome(name)
		id := strings.TrimSuffix(doctestPlace.ReplaceAllString(name, ""), " -")
		outcome.Package = p.name()
		outcome.File, _, _ = strings.Cut(id, doctestSeparator)
		// Most of a doctest's cost is in compiling it, which happens in each run.
		outcome.Duration = max(outcome.Duration, result.Duration)
		if strings.Contains(outcome.Output, "Couldn't compile the test") {
			outcome.Status = language.Errored
		}
		report.AddDistinct(id, outcome)
	}
	return err
}

// doctestFilters returns words of which each selected doctest's name has one. Listing them would cost as much as a run.
func (s *suite) doctestFilters(p *program, selection language.Selection) (words []string) {
	isOwn := func(file string) bool { return p.dir == "." || strings.HasPrefix(file, p.dir+"/") }
	if selection.Names == nil && selection.TestFiles == nil {
		return []string{"(line"}
	}
	if selection.Names == nil {
		for _, file := range selection.TestFiles {
			if isOwn(file) && syntax.HasDoctests(stage.Text(s.Plan.Files, file)) {
				words = append(words, doctestFilter(file))
			}
		}
	}
	for _, name := range selection.Names {
		file, _, _ := strings.Cut(language.SharedID(name), doctestSeparator)
		// A user's name is a doctest's only where it is no other test's.
		isOther := strings.Contains(name, ".rs::") || !s.Plan.Files.Has(file) && s.namesOtherTest(name)
		if !isOther && (isOwn(file) || !s.Plan.Files.Has(file)) {
			words = append(words, doctestFilter(language.SharedID(name)))
		}
	}
	return words
}

func (s *suite) namesOtherTest(name string) bool {
	return slices.ContainsFunc(s.programs, func(p *program) bool {
		return slices.ContainsFunc(p.listed, func(test string) bool { return s.runner.Match(name, p.root+"::"+test) })
	})
}

// readCoverage gives each of a program's tests the lines that its process ran.
func (s *suite) readCoverage(ctx context.Context, p *program, selection language.Selection, report *language.Report) error {
	if _, ran := report.Packages[p.name()]; !ran || !selection.Cover || len(s.probes) == 0 {
		return nil
	}
	result, err := s.Box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", `sort -u "$0"; rm -f "$0"`, probesFile}})
	ran := map[int]bool{}
	for word := range strings.FieldsSeq(string(result.Stdout)) {
		if probe, err := strconv.Atoi(word); err == nil {
			ran[probe] = true
		}
	}
	lines := language.Lines{}
	for file, probes := range s.probes {
		lines[file] = map[int]bool{}
		for line, probe := range probes {
			lines[file][line] = ran[probe]
		}
	}
	report.Cover(lines)
	for id, outcome := range report.Tests {
		if outcome.Package == p.name() {
			outcome.Ran = lines
			report.Tests[id] = outcome
		}
	}
	return err
}
