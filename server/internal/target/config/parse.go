package config

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The limits on the file.
const (
	MaxBytes    = 64 << 10
	MaxAttempts = 20
	MaxExamples = 100
)

// document is the file as people write it.
type document struct {
	Runner                 string       `yaml:"runner"`
	Image                  string       `yaml:"image"`
	Tools                  words        `yaml:"tools"`
	Env                    environment  `yaml:"env"`
	Prepare                commands     `yaml:"prepare"`
	Build                  commands     `yaml:"build"`
	Test                   TestSettings `yaml:"test"`
	Services               services     `yaml:"services"`
	InstallScripts         bool         `yaml:"install_scripts"`
	Source                 words        `yaml:"source"`
	Tests                  words        `yaml:"tests"`
	Protected              words        `yaml:"protected"`
	AllowDependencyChanges bool         `yaml:"allow_dependency_changes"`
	HeldOut                string       `yaml:"held_out"`
	Replay                 *Replay      `yaml:"replay"`
	Require                words        `yaml:"require"`
	Engineers              words        `yaml:"engineers"`
	Attempts               *int         `yaml:"attempts"`
	Examples               struct {
		Count *int     `yaml:"count"`
		Time  duration `yaml:"time"`
	} `yaml:"examples"`
	Limits struct {
		Time      duration `yaml:"time"`
		Memory    size     `yaml:"memory"`
		Disk      size     `yaml:"disk"`
		Output    size     `yaml:"output"`
		Processes int      `yaml:"processes"`
	} `yaml:"limits"`
}

// decode reads the file into a struct with the fields of document and one more for each language's
// section, so that a mistake in either is found in the same strict way.
func decode(data []byte) (d document, sections []any, err error) {
	fields := reflect.VisibleFields(reflect.TypeOf(d))
	common := len(fields)
	for i, language := range conventions {
		if language.Settings != nil {
			tag := reflect.StructTag(fmt.Sprintf("yaml:%q", language.Name))
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("Section", i), Type: reflect.TypeOf(language.Settings), Tag: tag})
		}
	}
	whole := reflect.New(reflect.StructOf(fields)).Elem()
	err = yamlfile.Decode(FileName, data, whole.Addr().Interface())
	for i := range fields {
		if i < common {
			reflect.ValueOf(&d).Elem().Field(i).Set(whole.Field(i))
		} else {
			sections = append(sections, whole.Field(i).Addr().Interface())
		}
	}
	return d, sections, err
}

func parse(data []byte) (*Config, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", FileName, MaxBytes>>10)
	}
	d, sections, err := decode(data)
	if err != nil {
		return nil, err
	}
	check := &Checker{data: data}
	c := &Config{
		Runner: strings.ToLower(d.Runner), Image: d.Image, Tools: d.Tools, Env: d.Env,
		Prepare: d.Prepare, Build: d.Build, Test: d.Test, Services: d.Services, sections: sections, InstallScripts: d.InstallScripts,
		Source: check.Globs("source", d.Source), Tests: check.Globs("tests", d.Tests), Protected: check.Globs("protected", d.Protected),
		AllowDependencyChanges: d.AllowDependencyChanges, Replay: d.Replay, Engineers: d.Engineers,
		Limits: sandbox.Limits{
			Time: time.Duration(d.Limits.Time), MemoryBytes: int64(d.Limits.Memory), DiskBytes: int64(d.Limits.Disk),
			OutputBytes: int64(d.Limits.Output), Processes: d.Limits.Processes,
		},
	}
	check.runner(c)
	check.services(c.Services)
	for _, language := range conventions {
		if language.Check != nil {
			language.Check(c, check)
		}
	}
	check.That(d.Limits.Processes >= 0, "limits.processes", "cannot be negative")
	if d.Attempts != nil {
		c.Attempts = *d.Attempts
		check.That(c.Attempts >= 1 && c.Attempts <= MaxAttempts, "attempts", "must be from 1 to %d", MaxAttempts)
	}
	c.Examples = Examples{Count: d.Examples.Count, Time: time.Duration(d.Examples.Time)}
	check.That(c.Examples.Count == nil || *c.Examples.Count >= 0 && *c.Examples.Count <= MaxExamples, "examples.count", "must be from 0 to %d", MaxExamples)
	check.That(c.Examples.Time <= time.Hour, "examples.time", "must be an hour at most")
	if d.HeldOut != "" {
		c.HeldOut = path.Clean(d.HeldOut)
		check.That(tree.CheckPath(c.HeldOut) == nil, "held_out", "must be a folder inside the project; give one outside it with --held-out")
	}
	if d.Replay != nil {
		check.That(d.Replay.Serve != nil && d.Replay.Drive != nil, "replay", "needs both serve and drive")
	}
	proofs := map[string]pb.ProofKind{"held_out": pb.ProofKind_PROOF_KIND_HELD_OUT, "replay": pb.ProofKind_PROOF_KIND_REPLAY}
	for i, name := range d.Require {
		proof, known := proofs[strings.ReplaceAll(strings.ToLower(name), "-", "_")]
		check.That(known, fmt.Sprintf("require[%d]", i), "is %q, but can be held_out or replay", name)
		c.Require = append(c.Require, proof)
	}
	return c, check.err
}

// Checker keeps the first mistake in a file, with its line.
type Checker struct {
	data []byte
	err  error
}

// That notes a mistake at a key, such as "test.files[0]", unless ok is set.
func (k *Checker) That(ok bool, key, format string, args ...any) {
	if !ok && k.err == nil {
		k.err = fmt.Errorf("%s:%d: %s %s", FileName, k.line(key), key, fmt.Sprintf(format, args...))
	}
}

// line finds a key's value, or that of the nearest key above it that is there.
func (k *Checker) line(key string) int {
	data, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), k.data)
	file, err := parser.ParseBytes([]byte(strings.ReplaceAll(string(data), "\r\n", "\n")), 0)
	for ; err == nil && key != ""; key = key[:max(strings.LastIndexAny(key, ".["), 0)] {
		if at, err := yaml.PathString("$." + key); err == nil {
			if node, err := at.FilterFile(file); err == nil && node != nil {
				return node.GetToken().Position.Line
			}
		}
	}
	return 1
}

func (k *Checker) runner(c *Config) {
	if c.Test.Command != nil {
		c.Runner = cmp.Or(c.Runner, RunnerCustom)
	}
	var runners []string
	for _, language := range conventions {
		runners = append(runners, language.Runners...)
	}
	k.That(c.Runner == "" || slices.Contains(runners, c.Runner), "runner", "is %q, but can be %s", c.Runner, either(runners))
	c.Test.Files = k.Globs("test.files", c.Test.Files)
	if c.Runner != RunnerCustom {
		k.That(c.Test.Command == nil, "test.command", "is for the custom runner: remove it, or remove `runner: %s`", c.Runner)
		k.That(c.Test.Report == "" && c.Test.Format == "", "test", "has a report or a format, but no command")
		return
	}
	k.That(c.Test.Command != nil, "runner", "is custom, which needs test.command")
	k.That(c.Test.Args == nil && c.Test.Files == nil, "test", "has args or files, which belong in its command")
	if c.Test.Format = strings.ToLower(c.Test.Format); c.Test.Format == "" {
		c.Test.Format = map[string]string{".xml": FormatJUnit, ".tap": FormatTAP}[strings.ToLower(path.Ext(c.Test.Report))]
	}
	k.That(slices.Contains([]string{FormatJUnit, FormatTAP, FormatCargo}, c.Test.Format), "test.format", "must be junit, tap or cargo")
	if c.Test.Report != "" {
		c.Test.Report = strings.TrimPrefix(path.Clean(c.Test.Report), sandbox.WorkDir+"/")
		inside := strings.TrimPrefix(c.Test.Report, sandbox.ScratchDir+"/")
		k.That(tree.CheckPath(inside) == nil && doublestar.ValidatePattern(inside),
			"test.report", "must be a path or glob in the project or in %s", sandbox.ScratchDir)
	}
}

// Globs cleans patterns of the ./ and / that people put around them.
func (k *Checker) Globs(key string, patterns []string) []string {
	var clean []string
	for i, pattern := range patterns {
		glob := strings.TrimPrefix(path.Clean(pattern), "/")
		k.That(pattern != "" && doublestar.ValidatePattern(glob) && !strings.HasPrefix(glob, "!") && (glob == "." || tree.CheckPath(glob) == nil),
			fmt.Sprintf("%s[%d]", key, i), "is %q, which is not a path or glob inside the project", pattern)
		clean = append(clean, glob)
	}
	return clean
}
