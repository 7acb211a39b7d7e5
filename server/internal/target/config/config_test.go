package config_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	_ "github.com/patchlane/patchlane/server/internal/language/all"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func treeOf(t testing.TB, archive string) *tree.Tree {
	t.Helper()
	files := map[string]tree.File{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = tree.File{Data: file.Data}
	}
	made, err := tree.New(files)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

const everything = `# A comment.
tools: protoc
env: {PY: 3.10, DEBUG: true, EMPTY: }
prepare:
  - make deps
  - [go, generate, ./...]
build: [make, -j, 4]
test:
  command: |
    ./run > out.xml
  report: ./out.xml
source: [/src/]
held_out: .hidden/
require: [Held-Out]
limits: {time: 90s, memory: 1 GiB, processes: 64}
attempts: 2
`

func TestLoadAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	crlf := strings.ReplaceAll(everything, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, file := range []string{everything, "\uFEFF" + crlf, utf16, "---\n\n" + everything} {
		c, err := config.Load(nil, []byte(file))
		if err != nil {
			t.Fatal(err)
		}
		got := []any{c.Runner, c.Tools, c.Env, c.Prepare, c.Build, c.Test, c.Source, c.HeldOut, c.Require, c.Limits, c.Attempts}
		want := []any{
			"custom", []string{"protoc"}, []string{"DEBUG=true", "EMPTY=", "PY=3.10"},
			[][]string{{"sh", "-ec", "make deps"}, {"go", "generate", "./..."}}, [][]string{{"make", "-j", "4"}},
			config.TestSettings{Command: config.Shell("./run > out.xml\n"), Report: "out.xml", Format: "junit"},
			[]string{"src"}, ".hidden", []pb.ProofKind{pb.ProofKind_PROOF_KIND_HELD_OUT},
			sandbox.Limits{Time: 90 * time.Second, MemoryBytes: 1 << 30, Processes: 64}, 2,
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestAMistakeGivesItsLine(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"runer: go":                                `:2: unknown field "runer"`,
		"runner: go\nrunner: node":                 ":3:",
		"runner: bazel":                            ":2: runner is \"bazel\"",
		"runner: custom":                           ":2: runner is custom, which needs test.command",
		"test: make check":                         ":2:",
		"test:\n  command: make":                   ":3: test.format must be",
		"test:\n  command: []":                     ":3: the command is empty",
		"test:\n  command: x\n  report: ../r.xml":  ":4: test.report",
		"runner: go\ntest:\n  command: x":          ":4: test.command is for the custom runner",
		"build:\n  - make\n  - -j4":                ":4: each dash is one command",
		"source:\n  - src\n  - '[x'":               ":4: source[1]",
		"held_out: ../secrets":                     ":2: held_out must be a folder inside",
		"require: [fuzzing]":                       ":2: require[0]",
		"limits:\n  time: 10":                      `:3: "10" is not a time`,
		"limits:\n  memory: 512":                   `:3: "512" is not a size`,
		"env: [A=b]":                               ":2: env must map",
		"attempts: 0":                              ":2: attempts must be",
		"replay:\n  serve: x":                      ":3: replay needs both",
		"x: " + strings.Repeat("[", 100):           "deeper than the limit",
		"#" + strings.Repeat("x", config.MaxBytes): "limit of 64 KiB",
	} {
		if _, err := config.Load(nil, []byte("# First line.\n"+file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", file, err, want)
		}
	}
}

func TestDetection(t *testing.T) {
	t.Parallel()
	for archive, want := range map[string]string{
		"-- go.mod --\n": "go",
		"-- go.mod --\n-- patchlane.yaml --\n# Nothing yet.\n":                "go",
		"-- go.mod --\n-- a_test.go --\n-- tools/test_x.py --\ndef test_x():": "go",
		"-- calc.py --\n-- test_calc.py --\ndef test_x():":                    "pytest",
		"-- test/a.js --\nrequire('node:test')":                               "node",
		"-- package.json --\n{\"scripts\": {\"test\": \"node --test\"}}":      "node",
	} {
		if c, err := config.Load(treeOf(t, archive), nil); err != nil || c.Runner != want {
			t.Errorf("%q: got %+v, %v", archive, c, err)
		}
	}
	for archive, want := range map[string]string{
		"-- notes.txt --\n":  "patchlane init",
		"-- a_test.go --\n":  "go mod init",
		"-- api/go.mod --\n": "such as api",
	} {
		if _, err := config.Load(treeOf(t, archive), nil); !errors.Is(err, config.ErrUnrecognised) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", archive, err, want)
		}
	}
}

func TestEveryStarterLoads(t *testing.T) {
	t.Parallel()
	npm := func(script string) string { return "package.json --\n{\"scripts\": {\"test\": \"" + script + "\"}}" }
	for file, want := range map[string]string{
		"go.mod --": "runner: go", "setup.py --": "runner: pytest", npm("node --test"): "runner: node", "pom.xml --": "runner: maven",
		"Cargo.toml --": "runner: cargo", "CMakeLists.txt --": "ctest", "Makefile --\n\ncheck:": "make -s check",
		npm("eslint . && cross-env TZ=UTC nyc mocha -R spec --bail test/"): "runner: mocha", npm("wrapper") + "\n-- a.spec.ts --\nimport 'vitest'": "runner: vitest", npm("jest"): "runner: jest", npm("vitest"): "runner: vitest",
	} {
		base := treeOf(t, "-- "+file+"\n")
		starter := config.Starter(base)
		if _, err := config.Load(base, []byte(starter)); err != nil || !strings.Contains(starter, want) {
			t.Errorf("%s: got %v, want %q in\n%s", file, err, want, starter)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(everything))
	f.Add([]byte("runner: go\nreplay: {serve: &a [x], drive: *a}\nprotected: ['*.sql']\npython: {path: [lib]}\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if c, err := config.Load(nil, file); err == nil && c.Class(config.FileName) != config.Protected {
			t.Fatal("the file has put itself within a patch's reach")
		}
	})
}

func TestALanguagesSectionIsReadAsStrictly(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"go:\n  tagz: [a]":               `:2: unknown field "tagz"`,
		"python:\n  path: [../lib]":      ":2: python.path[0]",
		"runner: go\ntest: {args: [-x]}": ":2: test is not used by the go runner",
	} {
		if _, err := config.Load(nil, []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestJSONTellsApartEverySetting(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{"": true}
	for _, settings := range []string{"runner: go", "env: {A: b}", "go: {race: true}", "limits: {time: 5s}"} {
		cfg, err := config.Load(treeOf(t, "-- go.mod --\nmodule m\n"), []byte(settings))
		if err != nil || seen[string(cfg.JSON())] {
			t.Fatalf("%s reads as other settings do, or not at all: %v", settings, err)
		}
		seen[string(cfg.JSON())] = true
	}
}
