package vary

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"go/version"
	"path"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

//go:embed probe
var probeSource embed.FS

const (
	probeHome = "github.com/patchlane/patchlane/server/internal/language/golang/vary/probe"
	// probeDir is where the probe goes in the target's module. The probe knows its own frames by it.
	probeDir = "patchlaneprobe"
	mainTest = "TestPatchlaneExamples"
	planFile = "_patchlane_plan.json"
	// mostBuilds allows for the compiler refusing a few wrapped calls, which are then left as they were.
	mostBuilds = 3
)

// refusal is a build that failed.
type refusal struct{ output string }

func (r *refusal) Error() string { return "its tests do not build: " + text.Line(r.output, 300) }

// compilerError matches the start of "./units_test.go:12:9: cannot infer F".
var compilerError = regexp.MustCompile(`(?m)^(\S+_test\.go):(\d+):`)

func binaryOf(dir string) string { return path.Join(sandbox.ScratchDir, "examples", dir, "tests.test") }

func (p *program) build(ctx context.Context, s *suite) error {
	refused := map[string]bool{}
	for attempt := 1; ; attempt++ {
		s.wrap(refused)
		if err := p.put(ctx, s); err != nil {
			return err
		}
		// Optimising and debug information only slow the build. They stay on for other packages, which are cached that way.
		const quick = "=-e -N -l -dwarf=false"
		importPath, probePath := p.module.Packages[s.dir].Path, p.module.Path+"/"+probeDir
		result, err := p.box.Exec(ctx, sandbox.Command{
			Args: []string{"go", "test", "-c", "-vet=off", "-gcflags=" + importPath + quick, "-gcflags=" + probePath + quick, "-ldflags=-s -w", "-o", binaryOf(s.dir), importPath},
			Dir:  path.Join(sandbox.WorkDir, p.module.Dir), Env: p.module.Env, Timeout: sandbox.DefaultLimits.Time,
		})
		if err != nil || result.ExitCode == 0 {
			return err
		}
		output, known := string(result.Stderr)+string(result.Stdout), len(refused)
		for _, match := range compilerError.FindAllStringSubmatch(output, -1) {
			refused[path.Join(s.dir, path.Base(match[1]))+":"+match[2]] = true
		}
		if attempt == mostBuilds || len(refused) == known {
			return &refusal{output}
		}
	}
}

// put writes the probe, the marked product files and a suite's wrapped tests over the tree.
func (p *program) put(ctx context.Context, s *suite) error {
	probePath := p.module.Path + "/" + probeDir
	files := map[string]string{}
	probe := stage.Embedded(probeSource).Sub("probe")
	for _, name := range probe.Paths() {
		files[path.Join(p.module.Dir, probeDir, name)] = atVersion("go1.22", strings.ReplaceAll(stage.Text(probe, name), probeHome, probePath))
	}
	for _, f := range p.marked {
		files[f.path] = f.instrumented(probePath)
	}
	for i, f := range s.files {
		source := f.instrumented(probePath) + registrations(f)
		if i == 0 {
			source += "func " + mainTest + "(*_plx.T) { _plx.Main() }\n"
		}
		if !p.hasGenerics() {
			source = atVersion("go1.21", source)
		}
		files[f.path] = source
	}
	plan := wire.Plan{Root: sandbox.WorkDir, Module: p.module.Path, OneSided: s.oneSided, Concurrent: s.concurrent()}
	for _, found := range s.sites {
		plan.Sites = append(plan.Sites, found.Site)
	}
	encoded, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	files[path.Join(p.module.Dir, probeDir, s.dir, planFile)] = string(encoded)
	return stage.Write(ctx, p.box, sandbox.WorkDir, files)
}

func registrations(f *file) string {
	var calls strings.Builder
	for _, function := range testFunctions(f) {
		name := function.Name.Name
		if function.Type.Params.NumFields() == 0 {
			fmt.Fprintf(&calls, "_plx.Register(%q, func(*_plx.T) { %[1]s() })\n", name)
		} else {
			fmt.Fprintf(&calls, "_plx.Register(%q, %[1]s)\n", name)
		}
	}
	return "func init() {\n" + calls.String() + "}\n"
}

func (p *program) hasGenerics() bool {
	mod, err := modfile.ParseLax("go.mod", p.module.Read(path.Join(p.module.Dir, "go.mod")), nil)
	return err == nil && mod.Go != nil && version.Compare("go"+mod.Go.Version, "go1.18") >= 0
}

var buildConstraint = regexp.MustCompile(`(?m)^//go:build .*$`)

// atVersion lets a file use a later Go than its module does. Its own constraint is known to hold,
// and its lines keep their numbers.
func atVersion(goVersion, source string) string {
	return "//go:build " + goVersion + "\n\n//line :1:1\n" + buildConstraint.ReplaceAllString(strings.TrimPrefix(source, "\ufeff"), "")
}
