// Package suite builds a JavaScript tree and runs its tests, under whichever frameworks it uses.
package suite

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/harness"
	"github.com/patchlane/patchlane/server/internal/language/javascript/install"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const programs = install.PackagePrograms + ":" + install.Programs

// declaresTests matches a call such as `it('adds', …` or `describe.each([`.
var declaresTests = regexp.MustCompile(`\b(describe|suite|context|test|it|tape)(\.\w+)*\s*[(` + "`]")

// Setup is how a project is built and tested, as its base says.
type Setup struct {
	Project *project.Project
	Config  *config.Config
	Jobs    []project.Job
	Builds  [][]string
}

// Suite is a built tree.
type Suite struct {
	*stage.Stage
	jobs   []project.Job
	base   *tree.Tree
	config *config.Config
	// scripts lists, sorted, those of the tree and those that the build generated.
	scripts, generated []string
	// points is nil until coverage is first asked for.
	points points
	// runsWhole says of each file that has been tried both ways whether its tests need their neighbours.
	runsWhole map[string]bool
}

// Build puts the harness in a sandbox that has the tree and its dependencies, and runs the build commands.
func Build(ctx context.Context, box language.Box, plan language.Plan, setup Setup) (*Suite, error) {
	files, err := harness.Program.Files()
	if err == nil {
		files, err = files.With(map[string]tree.File{path.Base(launcher): {Data: []byte(launchScript)}})
	}
	if err == nil {
		err = language.Put(ctx, box, language.BuildDir, files)
	}
	if err != nil {
		return nil, err
	}
	built, err := stage.Build(ctx, box, plan, programs, setup.Builds)
	if err != nil {
		return nil, err
	}
	s := &Suite{Stage: built, jobs: setup.Jobs, base: setup.Project.Files, config: setup.Config, runsWhole: map[string]bool{}}
	for _, inBox := range built.Built {
		name, inTree := strings.CutPrefix(inBox, sandbox.WorkDir+"/")
		if !inTree || !project.IsScript(name) || config.HasFolder(name, "node_modules") {
			continue
		}
		s.scripts = append(s.scripts, name)
		if !plan.Files.Has(name) {
			s.generated = append(s.generated, name)
		}
	}
	if slices.ContainsFunc(s.jobs, func(job project.Job) bool { return job.Framework == project.Jest }) {
		err = s.Remove(ctx, []string{jestCache})
	}
	return s, err
}

func (s *Suite) run(ctx context.Context, selection language.Selection, chosen choice) (*language.Report, error) {
	return s.Stage.Run(ctx, func(report *language.Report) error {
		asked, err := s.request(ctx, selection)
		if err != nil {
			return err
		}
		asked.Only = chosen
		all := &results{asked: asked, report: report}
		for _, job := range s.jobs {
			if err := s.runJob(ctx, job, all, selection.Timeout); err != nil {
				return err
			}
		}
		all.finish()
		report.Unsound = s.installedCopy(slices.Sorted(maps.Keys(report.Packages)))
		return nil
	})
}

func (s *Suite) request(ctx context.Context, selection language.Selection) (request, error) {
	asked := newRequest()
	for _, name := range s.Plan.Cover {
		if project.IsScript(name) && s.Plan.Files.Has(name) {
			asked.Changed = append(asked.Changed, name)
		}
	}
	if selection.Canaries {
		for _, planted := range s.Plan.Canaries {
			asked.Canaries = append(asked.Canaries, canary(planted))
		}
	}
	if !selection.Cover || len(asked.Changed) == 0 {
		return asked, nil
	}
	err := s.findPoints(ctx, asked.Changed)
	asked.Cover, asked.Generated = s.points, s.generated
	return asked, err
}

func (s *Suite) runJob(ctx context.Context, job project.Job, all *results, timeout time.Duration) error {
	asked := all.asked
	isChosen := func(file string) bool { return asked.Only == nil || asked.Only[file] != nil || asked.Only[""] != nil }
	if !project.RunsByFile(job.Framework) {
		if isChosen("") || slices.ContainsFunc(slices.Collect(maps.Keys(asked.Only)), job.Package.Holds) {
			return s.runToTheEnd(ctx, job, asked, all, timeout)
		}
		return nil
	}
	for _, file := range s.TestFiles(job) {
		if !isChosen(file) {
			continue
		}
		source := project.Content(s.Plan.Files, file)
		asked.File, asked.Plain = file, len(source) > 0 && !project.Imports(source, project.Node)
		run := s.runToTheEnd
		if project.ReportsInTAP(job.Framework) {
			run = s.runForTAP
		}
		if err := run(ctx, job, asked, all, timeout); err != nil {
			return err
		}
	}
	return nil
}

// runToTheEnd starts the framework again, without the tests that ended it, for the files that it did not finish.
func (s *Suite) runToTheEnd(ctx context.Context, job project.Job, asked request, all *results, timeout time.Duration) error {
	// A process that runs out of time costs far more than one that dies.
	const patience, costOfHang = 5, 3
	asked.Except = choice{}
	units := unitSet{}
	for spent := 0; ; {
		command := s.command(job, asked)
		command.Timeout = timeout
		result, err := s.Exec(ctx, command)
		if err != nil {
			return err
		}
		ended := readProcess(job, asked, result)
		units.add(ended)
		spent++
		if result.Exceeded != "" {
			spent += costOfHang - 1
		}
		// Node's runner has no way to leave one test out.
		if !ended.leaveOutCulprits(asked.Except) || spent >= patience || job.Framework == project.Node {
			break
		}
	}
	all.add(units)
	return nil
}

// installedCopy names a test that reaches its package only by its name, where that leads to a
// released version. With exports, node resolves a package's own name to the package.
func (s *Suite) installedCopy(files []string) string {
	for _, job := range s.jobs {
		pkg := job.Package
		_, isInstalled := slices.BinarySearch(s.Built, path.Join(sandbox.WorkDir, "node_modules", pkg.Name))
		version := pkg.Needs()[pkg.Name]
		isLinked := pkg.Dir != "." || slices.ContainsFunc([]string{"file:", "link:", "workspace:", "."}, func(local string) bool { return strings.HasPrefix(version, local) })
		if pkg.Name == "" || !isInstalled || isLinked || pkg.Exports != nil || job.Framework == project.Jest || job.Framework == project.Vitest {
			continue
		}
		for _, file := range files {
			if source := project.Content(s.Plan.Files, file); project.Imports(source, pkg.Name) && project.ImportedPaths(file, source) == nil {
				return file + " imports " + pkg.Name + ", which is an installed copy and not the tree"
			}
		}
	}
	return ""
}
