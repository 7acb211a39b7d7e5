package suite

import (
	"bytes"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/harness"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

//go:embed launch.sh
var launchScript string

const (
	launcher = language.BuildDir + "/run-tests"
	// jestCache holds transformed source, under a hash of it. It lasts from one run of a build to the next.
	jestCache = sandbox.ScratchDir + "/jest-cache"
)

// request is what the harness is asked to do.
type request struct {
	Root string `json:"root"`
	// Token starts each line of events.
	Token string `json:"token"`
	// File is the one file of a framework that runs by file. It is Plain if it does not import
	// node:test, and is then itself the test if it turns out to have none.
	File  string `json:"file"`
	Plain bool   `json:"plain"`
	// Only is nil for every test.
	Only   choice `json:"only"`
	Except choice `json:"except"`

	Canaries []canary `json:"canaries"`
	// Complaint is the message with which a canary fails.
	Complaint string `json:"complaint"`
	// Changed lists the scripts that the patch wrote.
	Changed []string `json:"changed"`

	// Cover gives the line and column of each point to measure, and Generated the scripts that the build made.
	Cover     points   `json:"cover"`
	Generated []string `json:"generated"`
}

type canary struct {
	Name  string `json:"name"`
	Fails bool   `json:"fails"`
}

func newRequest() request {
	return request{
		Root: sandbox.WorkDir, Token: rand.Text(), Except: choice{}, Canaries: []canary{}, Changed: []string{}, Cover: points{},
		Complaint: fmt.Sprintf("expected %d to equal %d", 1000+mathrand.N(9000), mathrand.N(1000)),
	}
}

func (r request) isEvent(line []byte) bool { return bytes.HasPrefix(line, []byte(r.Token)) }

func (s *Suite) command(job project.Job, asked request) sandbox.Command {
	// Strings, numbers and maps of them always encode.
	stdin, _ := json.Marshal(asked)
	return sandbox.Command{Args: []string{"sh", launcher, s.script(job, asked.File)}, Stdin: stdin, Keep: asked.isEvent}
}

// Command runs the tests of one file, for a caller that has its own way to learn what they did.
// The file need not have been in the tree, so long as the job's framework takes it for a test file.
func (s *Suite) Command(job project.Job, file string) sandbox.Command {
	asked := newRequest()
	asked.File, asked.Only = file, choice{file: {""}}
	command := s.command(job, asked)
	const script = `PATH=$0:$PATH request=$1; shift; printf %s "$request" | "$@"`
	return sandbox.Command{Args: slices.Concat([]string{"sh", "-c", script, programs, string(command.Stdin)}, command.Args)}
}

// script is the project's own command, with what brings in the harness.
func (s *Suite) script(job project.Job, file string) string {
	var env, first, last []string
	own := func(name string) string { return path.Join(harness.Dir, name) }
	// As a framework would find it, since some take a path for a glob.
	within := "./" + job.Within(file)
	switch job.Framework {
	case project.Node:
		last = []string{"--test-reporter=" + own("node-reporter.mjs"), own("node-entry.mjs")}
	case project.Jest:
		// A file that leaves a handle open would hang when it is run alone, and not among others.
		last = []string{
			"--ci", "--watchAll=false", "--coverage=false", "--bail=0", "--forceExit", "--passWithNoTests", "--cacheDirectory=" + jestCache,
			"--testRunner=" + own("jest-runner.cjs"), "--testSequencer=" + own("jest-sequencer.cjs"), "--reporters=" + own("jest-reporter.cjs"),
		}
	case project.Vitest:
		env = []string{"PATCHLANE_HARNESS=" + own("run.cjs")}
		last = []string{"--run", "--coverage.enabled=false", "--reporter=" + own("vitest-reporter.mjs")}
	case project.Mocha:
		first = []string{"--require", own("mocha.cjs")}
		if s.mentions(job, ".mocharc* package.json", "parallel") {
			last = []string{"--no-parallel"}
		}
	case project.Tape:
		first, last = []string{"--require", own("tape.cjs")}, []string{within}
	case project.Tap:
		env, last = []string{"TAP_DISABLE_COVERAGE=1", "TAP_ALLOW_EMPTY_COVERAGE=1", "TAP_BAIL=0"}, []string{"--reporter=tap", within}
	case project.AVA:
		// Under CI it writes no snapshot.
		env, last = []string{"CI=true"}, []string{"--tap", "--no-fail-fast", within}
	}
	if !project.RunsByFile(job.Framework) {
		for _, name := range s.Plan.Files.Paths() {
			if job.Names(name) || job.Spans(name) {
				first = append(first, job.Within(name))
			}
		}
	}
	words := slices.Concat(job.Env, env, job.Program, []string{text.ShellWords(first...)}, job.Args, []string{text.ShellWords(last...)})
	return job.Package.Enter(job.Dir, "test") + "exec env " + strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// mentions reports whether one of the named files in the job's folder holds a word. Older versions refuse options that they lack.
func (s *Suite) mentions(job project.Job, names config.Names, word string) bool {
	return slices.ContainsFunc(s.Plan.Files.Paths(), func(name string) bool {
		return path.Dir(name) == job.Dir && names.Match(path.Base(name)) && bytes.Contains(project.Content(s.Plan.Files, name), []byte(word))
	})
}
