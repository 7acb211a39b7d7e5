package jvm

import (
	"bytes"
	"embed"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	maven  = "maven"
	gradle = "gradle"

	snapshotDir = sandbox.SnapshotDir + "/jvm"
	// defaultJUnit is the release of the JUnit Platform for a project that has none, as one on JUnit 4.
	defaultJUnit = "1.10.5"
	jacoco       = "0.8.14"
)

//go:embed scripts
var scripts embed.FS

//go:embed scripts/maven.sh
var mavenFunctions string

// Runner is the language.Runner for one Maven or Gradle build.
type Runner struct {
	stage.Preparation
	usesWrapper bool
}

// NewRunner implements language.Tester.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	r := &Runner{Preparation: stage.Preparation{Base: base, Config: cfg, Commands: cfg.Prepare, Tools: []string{"java", "javac"}}}
	r.usesWrapper = cfg.Runner == gradle && base.Has("gradlew") && base.Has("gradle/wrapper/gradle-wrapper.jar") && !slices.Contains(cfg.Tools, gradle)
	// An installed Gradle stands in where the wrapper cannot download its own.
	switch _, missing := exec.LookPath(gradle); {
	case cfg.Runner == maven:
		r.Tools = append(r.Tools, "mvn")
	case !r.usesWrapper || missing == nil && cfg.Image == "":
		r.Tools = append(r.Tools, gradle)
	}
	r.Preparation.Env = r.Env()
	return r, nil
}

// Env points both build tools at the snapshot.
func (r *Runner) Env() []string {
	return append(stage.Env(), "MAVEN_OPTS=-Dmaven.repo.local="+snapshotDir+"/maven",
		"GRADLE_USER_HOME="+sandbox.ScratchDir+"/gradle", "GRADLE_RO_DEP_CACHE="+snapshotDir+"/gradle")
}

func (r *Runner) scriptEnv() []string {
	return slices.Concat(r.Env(), r.Config.Env, r.scriptVariables())
}

func (r *Runner) scriptVariables() []string {
	return []string{"JVM=" + snapshotDir, "SUPPLEMENT=" + supplementDir, "TOOL=" + r.Config.Runner}
}

// Recipes gives a snapshot of all that building the base fetches, and the project's own.
func (r *Runner) Recipes() []sandbox.Recipe {
	var archive bytes.Buffer
	_ = stage.Embedded(scripts).WriteTar(&archive) // A buffer takes all.
	wrapper := ""
	if r.usesWrapper {
		wrapper = "gradlew"
	}
	key := r.Base.Filter(func(name string) bool {
		return r.Config.Class(name).IsSetup() && !strings.HasPrefix(name, ".git")
	})
	// A plugin fetches its compiler only for a module that has source in its language.
	var kinds []string
	for _, name := range r.Base.Paths() {
		if config.ConventionsOf(name) == conventions {
			kinds = append(kinds, path.Ext(name))
		}
	}
	slices.Sort(kinds)
	return []sandbox.Recipe{{
		Name: path.Base(snapshotDir), Doing: "building the project once, to fetch what it depends on", Tools: slices.Concat(r.Tools, r.Config.Tools), Image: r.Config.Image,
		Key: key.Digest() + strings.Join(slices.Compact(kinds), ""), Inputs: r.Base, Registries: true,
		Steps: []sandbox.Command{
			{Args: []string{"tar", "-xf", "-", "-C", snapshotDir}, Stdin: archive.Bytes()},
			{
				Args: slices.Concat([]string{"sh", snapshotDir + "/scripts/fetch.sh"}, r.Config.Test.Args),
				Env:  append(r.scriptEnv(), "WRAPPER="+wrapper, "DEFAULT_JUNIT="+defaultJUnit, "JACOCO="+jacoco),
			},
		},
	}, r.Recipe()}
}

// Match accepts a method or a class, with as much before it as need be: "adds", "CartTest#adds",
// "shop.CartTest.adds", "CartTest". A method's name means each of its cases too.
func (r *Runner) Match(name, id string) bool {
	name = byPosition(name)
	dotted := strings.NewReplacer("#", ".", ":", ".")
	wanted := "." + dotted.Replace(strings.TrimSuffix(name, "()"))
	whole := "." + dotted.Replace(language.SharedID(id))
	class, _, _ := strings.Cut(id, "#")
	if name == id || strings.HasSuffix(whole, wanted) || strings.HasSuffix("."+dotted.Replace(class), wanted) {
		return true
	}
	return slices.ContainsFunc([]string{"(", "[", " > "}, func(opening string) bool {
		method, _, _ := strings.Cut(whole, opening)
		return strings.HasSuffix(method, wanted)
	})
}
