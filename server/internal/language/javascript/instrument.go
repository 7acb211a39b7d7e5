package javascript

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/language/javascript/suite"
	"github.com/patchlane/patchlane/server/internal/language/javascript/vary"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

var _ example.Varier = (*Runner)(nil)

// Instrument varies the tests of the job that runs the reproducer.
func (r *Runner) Instrument(ctx context.Context, box sandbox.Sandbox, subject example.Subject) (example.Program, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	// The project's build must wait until the source is rewritten.
	plan, unbuilt := language.Plan{Files: subject.Files}, r.setup
	unbuilt.Builds = nil
	tests, err := suite.Build(ctx, box, plan, unbuilt)
	if err != nil {
		return nil, err
	}
	job := r.jobOf(tests, subject.Reproducer)
	if !slices.Contains([]string{project.Node, project.Jest, project.Vitest, project.Mocha}, job.Framework) {
		return nil, fmt.Errorf("tests written for %s cannot be varied", job.Framework)
	}
	described := vary.Project{
		Framework: job.Framework, Tests: tests.TestFiles(job),
		Command: func(file string) sandbox.Command { return tests.Command(job, file) },
		Build:   func(ctx context.Context) error { return r.runBuilds(ctx, box, plan) },
	}
	for _, name := range subject.Files.Paths() {
		switch {
		case !project.IsScript(name) || strings.HasSuffix(name, ".d.ts"):
		case r.Config.Class(name) == config.Test:
			described.Support = append(described.Support, name)
		default:
			described.Product = append(described.Product, name)
		}
	}
	return vary.Instrument(ctx, box, subject, described)
}

// jobOf returns the first job that runs one of these tests, or else the first of all.
func (r *Runner) jobOf(tests *suite.Suite, ids []string) project.Job {
	at := slices.IndexFunc(r.setup.Jobs, func(job project.Job) bool {
		return slices.ContainsFunc(tests.TestFiles(job), func(file string) bool {
			return slices.ContainsFunc(ids, func(id string) bool { return suite.Match(file, id) })
		})
	})
	return r.setup.Jobs[max(at, 0)]
}

func (r *Runner) runBuilds(ctx context.Context, box sandbox.Sandbox, plan language.Plan) error {
	if len(r.setup.Builds) == 0 {
		return nil
	}
	built, err := suite.Build(ctx, box, plan, r.setup)
	if err == nil && built.Fault != "" {
		return errors.New(built.Fault)
	}
	return err
}
