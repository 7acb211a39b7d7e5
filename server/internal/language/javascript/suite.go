package javascript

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
)

var (
	//go:embed entry.mjs
	entryScript string
	//go:embed reporter.mjs
	reporterScript string
)

const (
	entryPath    = language.BuildDir + "/entry.mjs"
	reporterPath = language.BuildDir + "/reporter.mjs"
)

// request is what entry.mjs and reporter.mjs read.
type request struct {
	File string `json:"file"`
	// Token starts each line of the report, and is the name of the last test.
	Token    string   `json:"token"`
	Canaries []canary `json:"canaries"`
	Cover    []string `json:"cover"`
	// Changed lists the scripts that the patch wrote.
	Changed []string `json:"changed"`
}

// isResult picks the report's lines, less those that only pass on what the tests print.
func (r request) isResult(line []byte) bool {
	event, ok := bytes.CutPrefix(line, []byte(r.Token))
	return ok && !bytes.HasPrefix(event, []byte(`{"kind":"output"`))
}

type canary struct {
	Name  string `json:"name"`
	Fails bool   `json:"fails"`
}

type suite struct {
	*stage.Stage
	runner *Runner
	files  []string
}

// Build implements language.Runner.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	scripts := map[string]string{path.Base(entryPath): entryScript, path.Base(reporterPath): reporterScript}
	if err := stage.Write(ctx, box, language.BuildDir, scripts); err != nil {
		return nil, err
	}
	built, err := stage.Build(ctx, box, plan, stage.NodePrograms, r.build)
	if err != nil {
		return nil, err
	}
	s := &suite{Stage: built, runner: r}
	for _, name := range built.Built {
		if name, ok := strings.CutPrefix(name, sandbox.WorkDir+"/"); ok && r.runs(name, plan.Files) {
			s.files = append(s.files, name)
		}
	}
	return s, nil
}

// Run runs whole files, since node's own filter cannot pick a subtest, and tests often depend on
// those before them.
func (s *suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	return s.Stage.Run(ctx, func(report *language.Report) error {
		for _, file := range s.selected(selection.Names) {
			asked := request{File: path.Join(sandbox.WorkDir, file), Token: rand.Text()}
			for _, planted := range s.Plan.Canaries {
				if selection.Canaries {
					asked.Canaries = append(asked.Canaries, canary(planted))
				}
			}
			asked.Changed = slices.DeleteFunc(slices.Clone(s.Plan.Cover), func(name string) bool { return !isScript(name) || !s.Plan.Files.Has(name) })
			// V8 counts in the code that it ran, which a loader may have rewritten.
			if !slices.ContainsFunc(s.runner.script.flags, func(flag string) bool { return strings.Contains(flag, "ts") || strings.Contains(flag, "loader") }) && s.runner.build == nil {
				asked.Cover = slices.DeleteFunc(slices.Clone(asked.Changed), func(name string) bool { return !strings.HasSuffix(name, "js") })
			}
			encoded, _ := json.Marshal(asked)
			command := sandbox.Command{
				Args:    slices.Concat([]string{"node", "--test", "--test-reporter=" + reporterPath}, s.runner.script.flags, []string{entryPath}),
				Env:     []string{"PATCHLANE_REQUEST=" + string(encoded)},
				Timeout: selection.Timeout,
				Keep:    asked.isResult,
			}
			if len(asked.Cover) > 0 {
				command.Env = append(command.Env, "NODE_V8_COVERAGE=/tmp/coverage-"+asked.Token)
			}
			result, err := s.Exec(ctx, command)
			if err != nil {
				return err
			}
			source := stage.Text(s.Plan.Files, file)
			read(report, file, source != "" && !strings.Contains(source, "node:test"), asked, result)
			if s.importsInstalledCopy(source) {
				report.Unsound = file + " imports " + s.runner.manifest.Name + ", which is an installed copy and not the tree"
			}
		}
		return nil
	})
}

// selected returns the files that may hold the named tests: the one that a name gives, else those
// that spell it out, else all.
func (s *suite) selected(names []string) []string {
	if names == nil {
		// A helper or a data file among those that matter could bear on any test.
		if only := s.Plan.TestFiles; len(only) > 0 && !slices.ContainsFunc(only, func(file string) bool {
			return !slices.Contains(s.files, file) || !strings.Contains(stage.Text(s.Plan.Files, file), "node:test")
		}) {
			return only
		}
		return s.files
	}
	var files []string
	for _, name := range names {
		typed, _, _ := strings.Cut(strings.TrimPrefix(name, "./"), fileSeparator)
		found := slices.DeleteFunc(slices.Clone(s.files), func(file string) bool { return !strings.HasSuffix("/"+file, "/"+typed) })
		if slices.Contains(found, typed) {
			found = []string{typed}
		}
		if len(found) == 0 {
			found = slices.DeleteFunc(slices.Clone(s.files), func(file string) bool {
				return !slices.ContainsFunc([]string{`'`, `"`, "`"}, func(quote string) bool { return strings.Contains(stage.Text(s.Plan.Files, file), quote+name+quote) })
			})
		}
		if len(found) == 0 {
			return s.files
		}
		files = append(files, found...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// importsInstalledCopy reports a test that reaches the project only by its name, where that leads
// to a released version. With exports, node resolves a package's own name to the package.
func (s *suite) importsInstalledCopy(source string) bool {
	m := s.runner.manifest
	version, _ := m.DevDependencies[m.Name].(string)
	_, installed := slices.BinarySearch(s.Built, path.Join(sandbox.WorkDir, "node_modules", m.Name))
	source = strings.ReplaceAll(source, `"`, "'")
	return m.Name != "" && installed && m.Exports == nil && !strings.HasPrefix(version, "file:") && version != "." &&
		(strings.Contains(source, "require('"+m.Name+"')") || strings.Contains(source, "from '"+m.Name+"'")) &&
		!strings.Contains(source, "require('.") && !strings.Contains(source, "from '.")
}
