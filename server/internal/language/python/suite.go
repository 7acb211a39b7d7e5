package python

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// startPython keeps the tree off the path until pytest is loaded and the request is read, so that
// no file of a patch can stand in for a module that the launcher imports.
const startPython = "LATER_PYTHONPATH=$PYTHONPATH PYTHONPATH= exec python " + language.BuildDir

// How often a run goes on in a new process after a test has ended one, or has hung.
const (
	maxRestarts = 20
	maxHangs    = 3
)

// request is what launch.py reads.
type request struct {
	Token   string  `json:"token"`
	Session session `json:"session"`
	// Everything, or the tests at or under one of Names or one of Words in it, less those Done.
	Everything bool     `json:"everything"`
	Names      []string `json:"names"`
	Words      []string `json:"words"`
	Done       []string `json:"done"`
	// Added are test files that the base lacks.
	Added    []string `json:"added"`
	Canaries [][]any  `json:"canaries"`
	planted  []language.Canary
	Cover    []string `json:"cover"`
	// Modules must come from the tree, if they are imported at all. One that is not on the path has its folder: "lib/shop".
	Modules []string `json:"modules"`
}

type suite struct {
	*stage.Stage
	runner *Runner
	// irregular lists the test files that pytest would not collect by their names.
	irregular []string
}

// Build implements language.Runner.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	return r.build(ctx, box, plan)
}

func (r *Runner) build(ctx context.Context, box language.Box, plan language.Plan) (*suite, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	if err := language.Put(ctx, box, language.BuildDir, scriptsIn("launch")); err != nil {
		return nil, err
	}
	built, err := stage.Build(ctx, box, plan, programs, slices.Concat(r.rewriteProject(plan.Files), r.buildCommands()))
	return &suite{Stage: built, runner: r, irregular: r.irregularTests(plan.Files)}, err
}

func (s *suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	return s.Stage.Run(ctx, func(report *language.Report) error {
		asked := s.request(selection)
		for restarts, hangs := 0, 0; ; restarts++ {
			asked.Token, asked.Done = rand.Text(), report.IDs()
			stdin, _ := json.Marshal(asked)
			isEvent := func(line []byte) bool { return bytes.HasPrefix(line, []byte(asked.Token)) }
			result, err := s.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", startPython + "/launch.py"}, Stdin: stdin, Timeout: selection.Timeout, Keep: isEvent})
			if err != nil {
				return err
			}
			if result.Exceeded != "" {
				hangs++
			}
			// Only a test that ended the process leaves something to go on with.
			if interrupted := read(report, asked, result); !interrupted || restarts == maxRestarts || hangs == maxHangs {
				return nil
			}
		}
	})
}

func (s *suite) request(selection language.Selection) request {
	asked := request{Everything: selection.Names == nil, Modules: s.runner.modules()}
	var files []string
	for _, name := range selection.Names {
		name = strings.TrimPrefix(name, "./")
		if file, _, _ := strings.Cut(name, "::"); s.Plan.Files.Has(file) {
			files, asked.Names = append(files, file), append(asked.Names, name)
			continue
		}
		plain, _, _ := strings.Cut(name, "[")
		plain = strings.TrimSuffix(plain, ".py")
		asked.Words = append(asked.Words, plain[strings.LastIndexAny(plain, ":./")+1:])
	}
	// Collecting only the named files is much faster, where every name has one.
	if len(asked.Words) > 0 {
		files = nil
	}
	// A helper or a data file among those that matter could bear on any test.
	if selection.Names == nil && !slices.ContainsFunc(selection.TestFiles, func(file string) bool { return !s.collects(file) }) {
		files = slices.Clone(selection.TestFiles)
	}
	asked.Session = s.session(files)
	for _, name := range s.Plan.Files.Paths() {
		if len(files) == 0 && !s.runner.Base.Has(name) && s.collects(name) {
			asked.Added = append(asked.Added, path.Join(sandbox.WorkDir, name))
		}
	}
	for _, canary := range s.Plan.Canaries {
		if selection.Canaries {
			asked.Canaries = append(asked.Canaries, []any{canaryFunction(canary.Name), canary.Fails})
			asked.planted = append(asked.planted, canary)
		}
	}
	if selection.Cover {
		asked.Cover = slices.DeleteFunc(slices.Clone(s.Plan.Cover), func(name string) bool { return path.Ext(name) != ".py" })
	}
	return asked
}

func canaryFunction(name string) string { return "test_" + strings.ToLower(name) }

// modules lists the top packages of the base's source, and the modules that lie directly on its path.
func (r *Runner) modules() []string {
	var modules []string
	for _, name := range r.Base.Paths() {
		module := strings.TrimSuffix(strings.TrimSuffix(name, ".py"), "/__init__")
		isPackage := strings.HasSuffix(name, "/__init__.py")
		onPath := slices.Contains(r.roots, path.Dir(module))
		// A package near the top that is not on the path is one whose layout was not understood.
		isStray := isPackage && strings.Count(module, "/") == 1 && !r.Base.Has(path.Dir(module)+"/__init__.py") &&
			!slices.ContainsFunc([]string{"example", "doc", "vendor", "third", "script", "tool"}, func(prefix string) bool { return strings.HasPrefix(module, prefix) })
		switch {
		case path.Ext(name) != ".py" || r.Config.Class(name) != config.Source:
		case onPath:
			modules = append(modules, path.Base(module))
		case isStray:
			modules = append(modules, module)
		}
	}
	return modules
}
