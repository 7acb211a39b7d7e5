package python

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

//go:embed launch.py
var launchScript string

// launchCommand keeps the tree off the path until pytest is loaded and the request is read, so that
// no file of a patch can stand in for a module that the launcher imports.
const launchCommand = "LATER_PYTHONPATH=$PYTHONPATH PYTHONPATH= exec python " + language.BuildDir + "/launch.py"

// How often a run goes on in a new process after a test has ended one, or has hung.
const (
	maxRestarts = 20
	maxHangs    = 3
)

// request is what launch.py reads.
type request struct {
	Token string   `json:"token"`
	Args  []string `json:"args"`
	// Everything, or the tests with one of Names as their id or one of Words in it, less those Done.
	Everything bool     `json:"everything"`
	Names      []string `json:"names"`
	Words      []string `json:"words"`
	Done       []string `json:"done"`
	// Added are test files that the base lacks.
	Added    []string `json:"added"`
	Canaries [][]any  `json:"canaries"`
	planted  []language.Canary
	Cover    []string `json:"cover"`
	// Modules must come from the tree, if they are imported at all.
	Modules []string `json:"modules"`
}

type suite struct {
	*stage.Stage
	runner *Runner
}

// Build implements language.Runner.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	if err := stage.Write(ctx, box, language.BuildDir, map[string]string{"launch.py": launchScript}); err != nil {
		return nil, err
	}
	built, err := stage.Build(ctx, box, plan, programs, r.Config.Build)
	return &suite{Stage: built, runner: r}, err
}

func (s *suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	return s.Stage.Run(ctx, func(report *language.Report) error {
		asked := s.request(selection)
		for restarts, hangs := 0, 0; ; restarts++ {
			asked.Token, asked.Done = rand.Text(), report.IDs()
			stdin, _ := json.Marshal(asked)
			isEvent := func(line []byte) bool { return bytes.HasPrefix(line, []byte(asked.Token)) }
			result, err := s.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", launchCommand}, Stdin: stdin, Timeout: selection.Timeout, Keep: isEvent})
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
	cfg := s.runner.Config
	asked := request{Everything: selection.Names == nil, Names: selection.Names, Modules: s.runner.modules()}
	var files []string
	for _, name := range selection.Names {
		file, _, isID := strings.Cut(strings.TrimPrefix(name, "./"), "::")
		if s.Plan.Files.Has(file) {
			files = append(files, "./"+file)
		}
		// A full id with a case selects that case alone. Any other name selects by its last word.
		plain, _, hasCase := strings.Cut(name, "[")
		if !isID || !hasCase || !s.Plan.Files.Has(file) {
			plain = strings.TrimSuffix(plain, ".py")
			asked.Words = append(asked.Words, plain[strings.LastIndexAny(plain, ":./")+1:])
		} else {
			asked.Names = append(slices.Clip(asked.Names), strings.TrimPrefix(name, "./"))
		}
	}
	// Collecting only the named files is much faster, where every name has one.
	if slices.Sort(files); len(files) < len(selection.Names) {
		files = nil
	}
	// A helper or a data file among those that matter could bear on any test.
	if selection.Names == nil && !slices.ContainsFunc(s.Plan.TestFiles, func(file string) bool { return !isTestFile(file) || !s.Plan.Files.Has(file) }) {
		for _, file := range s.Plan.TestFiles {
			files = append(files, "./"+file)
		}
	}
	asked.Args = slices.Concat(cfg.Test.Args, slices.Compact(files))
	for _, name := range s.Plan.Files.Paths() {
		if files == nil && !s.runner.Base.Has(name) && isTestFile(name) {
			asked.Added = append(asked.Added, name)
		}
	}
	for _, canary := range s.Plan.Canaries {
		if selection.Canaries {
			asked.Canaries = append(asked.Canaries, []any{canaryFunction(canary.Name), canary.Fails})
			asked.planted = append(asked.planted, canary)
		}
	}
	asked.Cover = slices.DeleteFunc(slices.Clone(s.Plan.Cover), func(name string) bool { return path.Ext(name) != ".py" })
	return asked
}

func isTestFile(name string) bool {
	return strings.HasPrefix(path.Base(name), "test_") && path.Ext(name) == ".py" || strings.HasSuffix(name, "_test.py")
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
		if path.Ext(name) == ".py" && (onPath || isStray) && r.Config.Class(name) == config.Source {
			modules = append(modules, path.Base(module))
		}
	}
	return modules
}
