package jvm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	describedDir = language.BuildDir + "/described"
	canaryDir    = language.BuildDir + "/canaries"
)

type suite struct {
	*stage.Stage
	runner  *Runner
	modules []*module
	// unsound says why no run would say anything about the tree.
	unsound string
	// compiled holds the stamp of each class and jar that the build left in the tree.
	compiled map[string]string
	// sources maps a path such as "shop/Cart" to the files that may define that class.
	sources map[string][]string
}

// notFetched matches what Maven and Gradle say of a dependency that the snapshot lacks.
var notFetched = regexp.MustCompile(`.*(in offline mode|for offline mode|Plugin \[id: .* was not found).*`)

// Build implements language.Runner.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	if err := r.Furnish(ctx, box); err != nil {
		return nil, err
	}
	built, err := stage.Build(ctx, box, plan, stage.Dir+"/bin", r.Config.Build)
	s := &suite{Stage: built, runner: r, sources: indexSources(plan.Files)}
	if err != nil || s.Fault != "" {
		return s, err
	}
	const script = `set -e; rm -rf "$DESCRIBED"; mkdir -p "$DESCRIBED"; . "$JVM/scripts/$TOOL.sh"; build "$@"`
	result, err := s.Exec(ctx, sandbox.Command{
		Args: slices.Concat([]string{"sh", "-c", script, r.Config.Runner}, r.Config.Test.Args), Env: append(r.scriptEnv(), "DESCRIBED="+describedDir),
	})
	if err != nil {
		return nil, err
	}
	if result.ExitCode != 0 || result.Exceeded != "" {
		s.Fault = "the build " + stage.Describe(result)
		if line := notFetched.Find(slices.Concat(result.Stdout, result.Stderr)); line != nil {
			s.unsound = "the build needs a dependency that the base did not fetch: " + text.Line(string(line), 400)
		}
		return s, nil
	}
	for _, step := range []func(context.Context) error{s.readModules, s.plantCanaries, s.NoteBuilt} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *suite) readModules(ctx context.Context) error {
	described, err := language.Get(ctx, s.Box, describedDir, nil)
	if err != nil {
		return err
	}
	for _, name := range described.Paths() {
		s.modules = append(s.modules, readModule(stage.Text(described, name)))
	}
	slices.SortFunc(s.modules, func(a, b *module) int { return cmp.Compare(a.name(), b.name()) })
	if s.compiled, err = s.stampCompiled(ctx); err != nil {
		return err
	}
	for _, file := range slices.Sorted(maps.Keys(s.compiled)) {
		for _, m := range s.modules {
			for _, dir := range m.settings["testClasses"] {
				class, inside := strings.CutPrefix(strings.TrimSuffix(file, ".class"), dir+"/")
				if inside && path.Ext(file) == ".class" && m.picks(class) {
					m.classes = append(m.classes, strings.ReplaceAll(class, "/", "."))
				}
			}
		}
	}
	for _, m := range s.modules {
		if len(m.classes) > 0 && m.version("testng") != "" && m.version("testng-engine") == "" {
			s.unsound = "the tests of " + m.name() + " use TestNG: add org.junit.support:testng-engine to them, or set test.command in patchlane.yaml"
		}
	}
	return nil
}

func (s *suite) stampCompiled(ctx context.Context) (map[string]string, error) {
	stamps, err := s.Box.List(ctx, sandbox.Listing{Dirs: []string{sandbox.WorkDir}, Stamps: true, Skip: ".git"})
	maps.DeleteFunc(stamps, func(name, _ string) bool { return path.Ext(name) != ".class" && path.Ext(name) != ".jar" })
	return stamps, err
}

// frameworks gives, by the library that a module has, the annotation and the assertion of its canaries.
var frameworks = []struct{ library, test, assertion string }{
	{"junit-jupiter-api", "org.junit.jupiter.api.Test", "org.junit.jupiter.api.Assertions.assertEquals"},
	{"junit", "org.junit.Test", "org.junit.Assert.assertEquals"},
}

func canaryMethod(canary language.Canary) string { return "test" + canary.Name }

// plantCanaries gives each module a class of them for each of its frameworks, in a package of its own tests.
func (s *suite) plantCanaries(ctx context.Context) error {
	if len(s.Plan.Canaries) == 0 {
		return nil
	}
	sources := map[string]string{}
	for _, m := range s.modules {
		for i, framework := range frameworks {
			isLastResort := i == len(frameworks)-1 && len(m.canaries) == 0
			if len(m.classes) == 0 || m.version(framework.library) == "" && !isLastResort {
				continue
			}
			name := fmt.Sprintf("C%s%dTest", s.Plan.Canaries[0].Name, len(sources))
			class, source := name, ""
			if at := strings.LastIndexByte(m.classes[0], '.'); at > 0 && !strings.Contains(m.classes[0], "-") {
				class, source = m.classes[0][:at+1]+name, "package "+m.classes[0][:at]+";\n"
			}
			source += "public class " + name + " {\n"
			for _, canary := range s.Plan.Canaries {
				source += fmt.Sprintf("@%s public void %s() { %s(false, %t); }\n", framework.test, canaryMethod(canary), framework.assertion, canary.Fails)
			}
			sources[name+".java"], m.canaries = source+"}\n", append(m.canaries, class)
		}
	}
	if len(sources) == 0 {
		return nil
	}
	if err := stage.Write(ctx, s.Box, canaryDir, sources); err != nil {
		return err
	}
	const script = `javac -J-XX:TieredStopAtLevel=1 -nowarn -proc:none -source 8 -target 8 -cp "$0" -d . *.java && rm *.java`
	result, err := s.Box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", script, junitJar("")}, Dir: canaryDir})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("compiling the canaries: javac %s", stage.Describe(result))
	}
	return err
}
