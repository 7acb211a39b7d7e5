package rust

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/rust/syntax"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const startDir = language.BuildDir + "/start"

var (
	//go:embed build.sh
	buildScript string
	//go:embed probes.rs
	probesSource string
)

type cargoTarget struct {
	Name    string
	Kind    []string
	Source  string `json:"src_path"`
	Test    bool
	Doctest bool
}

type cargoPackage struct {
	Name     string
	Manifest string `json:"manifest_path"`
	Targets  []cargoTarget
}

type programKind int

const (
	libtest programKind = iota
	doctests
	// ownMain is a test with harness = false, of which only the exit status is known.
	ownMain
)

// program is one process of `cargo test`.
type program struct {
	kind programKind
	// root is its crate's first file, dir its package's folder, and start the script that starts it.
	root, dir, start string
	// listed holds the names of its tests, once they have been asked for.
	listed []string
}

// name is its key in Report.Packages.
func (p *program) name() string {
	if p.kind == doctests {
		return "the doctests of " + p.root
	}
	return p.root
}

type suite struct {
	*stage.Stage
	runner   *Runner
	packages []cargoPackage
	programs []*program
	// probes gives the probe of each executable line, by file.
	probes map[string]map[int]int
}

func inTree(absolute string) string {
	return path.Clean("./" + strings.TrimPrefix(absolute, sandbox.WorkDir))
}

// Build implements language.Runner.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	built, err := stage.Build(ctx, box, plan, stage.Dir+"/bin", r.Config.Build)
	s := &suite{Stage: built, runner: r}
	if err != nil || s.Fault != "" {
		return s, err
	}
	result, err := s.Exec(ctx, sandbox.Command{Args: []string{"cargo", "metadata", "--no-deps", "--format-version", "1"}})
	var metadata struct{ Packages []cargoPackage }
	if err != nil || json.Unmarshal(result.Stdout, &metadata) != nil {
		s.Fault = "cargo metadata " + stage.Describe(result)
		return s, err
	}
	s.packages = metadata.Packages
	err = s.compile(ctx, plan.Cover)
	if err == nil && s.Fault != "" && len(s.probes) > 0 {
		// The probes must never be why a tree does not build.
		err = s.compile(ctx, nil)
	}
	if err != nil {
		return nil, err
	}
	return s, s.NoteBuilt(ctx)
}

func (s *suite) compile(ctx context.Context, cover []string) error {
	// The name is random, so that no patch can come to depend on it.
	crate := "probes_" + strings.ToLower(rand.Text()[:10])
	probes := &syntax.Probes{Function: crate + "::ran"}
	files := map[string]string{"edited/.keep": ""}
	for name, source := range s.edit(cover, probes) {
		files["edited/"+name] = source
	}
	files["probes.rs"] = strings.ReplaceAll(probesSource, "PROBE_COUNT", fmt.Sprint(probes.Count))
	files["build.sh"] = buildScript
	if probes.Count == 0 {
		crate = ""
	}
	if err := s.Remove(ctx, []string{language.BuildDir + "/edited"}); err != nil {
		return err
	}
	if err := stage.Write(ctx, s.Box, language.BuildDir, files); err != nil {
		return err
	}
	result, err := s.Exec(ctx, sandbox.Command{
		Args: slices.Concat([]string{"sh", language.BuildDir + "/build.sh"}, cargoTest(s.runner.Config)),
		Env:  append(s.runner.scriptEnv(), "BUILD="+language.BuildDir, "PROBES="+crate),
	})
	if err != nil {
		return err
	}
	s.Fault = ""
	if result.ExitCode != 0 || result.Exceeded != "" {
		result.Stdout, result.Stderr = nil, fromFirstError(result.Stderr)
		s.Fault = "the build " + stage.Describe(result)
		return nil
	}
	return s.findPrograms(ctx, result.Stdout)
}

// fromFirstError leaves out the warnings that come first.
func fromFirstError(diagnostics []byte) []byte {
	return diagnostics[max(0, bytes.Index(append([]byte("\n"), diagnostics...), []byte("\nerror"))):]
}

// edit returns the files that get probes or canaries.
func (s *suite) edit(cover []string, probes *syntax.Probes) map[string]string {
	edited := map[string]string{}
	s.probes = map[string]map[int]int{}
	for _, name := range cover {
		if path.Ext(name) == ".rs" && s.runsInTests(name) {
			edited[name], s.probes[name] = probes.Add(stage.Text(s.Plan.Files, name))
		}
	}
	var canaries strings.Builder
	for name, canary := range s.canaries() {
		// A crate may call something else "test" or "core", and no plain path to the real one serves every edition.
		fmt.Fprintf(&canaries, "\nextern crate core as %[1]s;\n#[%[1]s::prelude::v1::test]\nfn %[1]s() { assert_eq!(false, %t); }\n", name, canary.Fails)
	}
	for _, pkg := range s.packages {
		for _, target := range pkg.Targets {
			root, _ := s.Plan.Files.Resolve(inTree(target.Source))
			if _, done := edited[root]; !done && s.Plan.Files.Has(root) {
				edited[root] = stage.Text(s.Plan.Files, root)
			}
			if source, own := edited[root]; own && !strings.HasSuffix(source, canaries.String()) {
				edited[root] += canaries.String()
			}
		}
	}
	return edited
}

// runsInTests reports whether a file is a member's own, and no macro's, which runs in the compiler.
func (s *suite) runsInTests(name string) bool {
	dir := path.Dir(name)
	for dir != "." && !s.Plan.Files.Has(dir+"/Cargo.toml") {
		dir = path.Dir(dir)
	}
	isMacro := func(target cargoTarget) bool { return slices.Contains(target.Kind, "proc-macro") }
	return slices.ContainsFunc(s.packages, func(pkg cargoPackage) bool {
		return path.Dir(inTree(pkg.Manifest)) == dir && !slices.ContainsFunc(pkg.Targets, isMacro)
	})
}

// canaries names the planted tests. Tests start in the order of their names, so half of them come last.
func (s *suite) canaries() map[string]language.Canary {
	named := map[string]language.Canary{}
	for i, canary := range s.Plan.Canaries {
		named[[]string{"zz_", "test_"}[i%2]+strings.ToLower(canary.Name)] = canary
	}
	return named
}

func (s *suite) findPrograms(ctx context.Context, messages []byte) error {
	recorded, err := s.Box.List(ctx, sandbox.Listing{Dirs: []string{startDir}})
	add := func(kind programKind, target cargoTarget, manifest, script string) {
		if _, starts := recorded[startDir+"/"+script]; starts {
			s.programs = append(s.programs, &program{kind: kind, root: inTree(target.Source), dir: path.Dir(inTree(manifest)), start: startDir + "/" + script})
		}
	}
	for line := range bytes.Lines(messages) {
		var artifact struct {
			Executable string
			Manifest   string `json:"manifest_path"`
			Target     cargoTarget
			Profile    struct{ Test bool }
		}
		if json.Unmarshal(line, &artifact) != nil || artifact.Executable == "" || !artifact.Profile.Test {
			continue
		}
		kind := libtest
		if readManifest(s.Plan.Files, inTree(artifact.Manifest)).hasOwnMain(artifact.Target) {
			kind = ownMain
		}
		add(kind, artifact.Target, artifact.Manifest, path.Base(artifact.Executable))
	}
	for _, pkg := range s.packages {
		if at := slices.IndexFunc(pkg.Targets, func(target cargoTarget) bool { return target.Doctest }); at >= 0 {
			add(doctests, pkg.Targets[at], pkg.Manifest, "doctests-"+pkg.Name)
		}
	}
	slices.SortFunc(s.programs, func(a, b *program) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.root, b.root)) })
	return err
}
