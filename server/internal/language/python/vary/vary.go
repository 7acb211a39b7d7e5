// Package vary finds examples in Python. The code in probe/ rewrites tests as they are imported, so
// that their calls can be recorded and their inputs swapped, and runs them under pytest.
package vary

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

//go:embed probe/*.py probe/*/*.py
var probe embed.FS

const (
	// folder holds what the probe is told, and what it keeps from one run to the next.
	folder = sandbox.ScratchDir + "/examples"
	// mostFiles bounds the test files that are collected.
	mostFiles = 30
)

// Project is what the runner knows of a tree that it has built.
type Project struct {
	// Tests are the files that pytest collects. Support is all the Python that belongs to the tests, and Sources the rest.
	Tests, Support, Sources []string
	// Python is the start of a shell command that runs a script in language.BuildDir.
	Python string
	// Session gives session.py's settings for some test files.
	Session func(files []string) any
}

type program struct {
	box     sandbox.Sandbox
	project Project
	outline example.Outline
}

// Instrument implements example.Varier, in a sandbox that has the runner's own scripts.
func Instrument(ctx context.Context, box sandbox.Sandbox, subject example.Subject, project Project) (example.Program, error) {
	changed := slices.Sorted(maps.Keys(subject.Changed))
	described, _ := json.Marshal(map[string]any{
		"changed": append([]string{}, changed...), "reproducer": subject.Reproducer, "support": project.Support, "sources": project.Sources,
	})
	told := map[string]string{"subject.json": string(described)}
	for _, name := range changed {
		if path.Ext(name) == ".py" {
			told["other/"+name] = stage.Text(subject.Other, name)
		}
	}
	if err := stage.Write(ctx, box, folder, told); err != nil {
		return nil, err
	}
	if err := language.Put(ctx, box, language.BuildDir, stage.Embedded(probe).Sub("probe")); err != nil {
		return nil, err
	}
	p := &program{box: box, project: project}
	files := likeliest(subject, project.Tests)
	if err := p.collect(ctx, files[:min(len(files), mostFiles)]); err != nil {
		return nil, err
	}
	if len(files) > mostFiles {
		p.gap("", fmt.Sprintf("only the %d likeliest of %d test files were read", mostFiles, len(files)))
	}
	for _, name := range changed {
		if config.IsCode(name) && !config.Names("*.py *.pyi").Match(path.Base(name)) {
			p.gap(name, "it is not Python, so only the tests that the change alters are varied")
		}
	}
	return p, nil
}

func (p *program) gap(where, reason string) {
	p.outline.Gaps = append(p.outline.Gaps, example.Gap{Where: where, Reason: reason})
}

// likeliest puts first the reproducer's files, then those that are named after a changed module or mention one.
func likeliest(subject example.Subject, tests []string) []string {
	score := map[string]int{}
	for _, test := range tests {
		if slices.ContainsFunc(subject.Reproducer, func(id string) bool { return strings.HasPrefix(id, test+"::") }) {
			score[test] += 1000
		}
		for name := range subject.Changed {
			module := path.Base(strings.TrimSuffix(strings.TrimSuffix(name, ".py"), "/__init__"))
			if strings.Contains(test, module) {
				score[test] += 2
			}
			if strings.Contains(stage.Text(subject.Files, test), module) {
				score[test]++
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(tests), func(a, b string) int { return score[b] - score[a] })
}

// command lets Python keep bytecode, since the sandbox serves nothing else and the probe starts often.
func (p *program) command(mode string, files []string) sandbox.Command {
	session, _ := json.Marshal(p.project.Session(files))
	return sandbox.Command{
		Args: []string{"sh", "-c", "unset PYTHONDONTWRITEBYTECODE; " + p.project.Python + "/vary.py " + mode + " " + folder},
		Env:  []string{"PATCHLANE_SESSION=" + string(session)},
	}
}

func (p *program) collect(ctx context.Context, files []string) error {
	command := p.command("outline", files)
	command.Args = append([]string{"sh", "-c", `"$@" >&2 </dev/null; cat ` + folder + "/outline.json 2>/dev/null", "sh"}, command.Args...)
	result, err := p.box.Exec(ctx, command)
	if err != nil {
		return err
	}
	if json.Unmarshal(result.Stdout, &p.outline) != nil {
		said := strings.TrimSpace(string(result.Stderr))
		return fmt.Errorf("the instrumented tests could not be collected: %s", text.Line(said[max(len(said)-300, 0):], 300))
	}
	return nil
}

func (p *program) Outline() example.Outline { return p.outline }

// Run starts one process even for a fresh batch. That forks for each trial, before any test has run.
func (p *program) Run(ctx context.Context, batch example.Batch) ([]example.Run, error) {
	mode := "shared"
	if batch.Fresh {
		mode, batch.Fresh = "fresh", false
	}
	return example.Process{Box: p.box, Command: func(trials []example.Trial) sandbox.Command {
		var files []string
		for _, trial := range trials {
			files = append(files, fileOf(trial.Test))
		}
		return p.command(mode, files)
	}}.Run(ctx, batch)
}

func fileOf(test string) string {
	file, _, _ := strings.Cut(test, "::")
	return file
}
