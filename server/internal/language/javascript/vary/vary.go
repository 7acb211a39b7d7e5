// Package vary finds examples in JavaScript and TypeScript.
//
// It rewrites source in place, so the project's own framework still compiles, resolves and mocks
// its modules. That framework sees one test, the driver, which collects the real ones and runs
// them as often as it is asked to. instrument.cjs and script.cjs run beside the parser, and
// driver.cjs with what it requires runs in the tests' process.
package vary

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/parser"
	"github.com/patchlane/patchlane/server/internal/language/javascript/suite"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

//go:embed *.cjs *.sh
var scripts embed.FS

const (
	// The frameworks leave alone what lies in a node_modules.
	programDir = sandbox.ScratchDir + "/examples/node_modules/patchlane"
	scriptDir  = programDir + "/vary"
)

// Project is what the runner knows of a tree.
type Project struct {
	// Framework is node, jest, vitest or mocha.
	Framework string
	// Product and Support divide the tree's scripts. Tests are those of Support that the framework runs.
	Product, Support, Tests []string
	// Build runs the project's build, if it has one, once the source is rewritten.
	Build func(context.Context) error
	// Command runs one test file and no other.
	Command func(file string) sandbox.Command
}

type program struct {
	*worker
	subject   example.Subject
	framework string
	outline   example.Outline
}

func (p *program) Outline() example.Outline { return p.outline }

// Instrument implements example.Varier for one project.
func Instrument(ctx context.Context, box sandbox.Sandbox, subject example.Subject, project Project) (example.Program, error) {
	p := &program{worker: &worker{box: box}, subject: subject, framework: project.Framework}
	driver, err := p.rewrite(ctx, project)
	if err != nil || driver == "" {
		return p, err
	}
	if err := project.Build(ctx); err != nil {
		return nil, err
	}
	if err := p.start(ctx, project.Command(driver)); err != nil {
		return nil, err
	}
	return p, p.listTests(ctx)
}

// rewrite returns the path of the driver, or "" if there is no test file to drive.
func (p *program) rewrite(ctx context.Context, project Project) (string, error) {
	files, err := parser.Program{Folder: "vary", Scripts: scripts}.Files()
	if err != nil {
		return "", err
	}
	if err := language.Put(ctx, p.box, programDir, files); err != nil {
		return "", err
	}
	others := map[string]string{}
	for name := range p.subject.Touched {
		if slices.Contains(project.Product, name) {
			others[name] = stage.Text(p.subject.Other, name)
		}
	}
	reproducers := []string{}
	for _, id := range p.subject.Reproducer {
		file, _, _ := strings.Cut(id, suite.FileSeparator)
		reproducers = append(reproducers, file)
	}
	var answer struct {
		example.Outline
		Driver string
	}
	err = parser.Ask(ctx, p.bare().Exec, scriptDir+"/instrument.cjs", map[string]any{
		"framework": project.Framework, "touched": p.subject.Touched, "others": others, "reproducers": reproducers,
		"product": append([]string{}, project.Product...), "support": append([]string{}, project.Support...), "tests": append([]string{}, project.Tests...),
	}, &answer)
	p.outline = answer.Outline
	return answer.Driver, err
}

// listedTest is a test as the driver found it.
type listedTest struct {
	ID, File string
	Titles   []string
	// Likely is set if it names a changed function.
	Likely bool
}

func (p *program) listTests(ctx context.Context) error {
	var listed struct {
		Tests []listedTest
		Gaps  []example.Gap
	}
	if err := p.list(ctx, &listed); err != nil {
		return fmt.Errorf("the instrumented tests did not start: %w", err)
	}
	p.outline.Gaps = append(p.outline.Gaps, listed.Gaps...)
	reproducers := reproducersAmong(listed.Tests, p.subject.Reproducer)
	rank := func(test listedTest) int {
		return slices.Index([]bool{reproducers[test.ID], test.Likely, true}, true)
	}
	slices.SortStableFunc(listed.Tests, func(a, b listedTest) int { return cmp.Compare(rank(a), rank(b)) })
	for _, test := range listed.Tests {
		p.outline.Tests = append(p.outline.Tests, example.Test{ID: test.ID, Name: strings.Join(test.Titles, suite.NameSeparator), Reproducer: reproducers[test.ID]})
	}
	return nil
}

// reproducersAmong finds the tests that the ids name. Each framework has its own way to put a row's
// values in a title, so an id that names none stands for its nearest suite.
func reproducersAmong(tests []listedTest, ids []string) map[string]bool {
	found := map[string]bool{}
	for _, id := range ids {
		file, name, _ := strings.Cut(id, suite.FileSeparator)
		depths, deepest := make([]int, len(tests)), 0
		for i, test := range tests {
			if test.File == file {
				depths[i] = 1 + commonTitles(test.Titles, name)
			}
			deepest = max(deepest, depths[i])
		}
		for i, test := range tests {
			found[test.ID] = found[test.ID] || deepest > 0 && depths[i] == deepest
		}
	}
	return found
}

func commonTitles(titles []string, name string) (count int) {
	// Mocha's qunit interface declares a suite beside its tests, so the driver knows only their own titles.
	if len(titles) == 1 && strings.HasSuffix(name, suite.NameSeparator+titles[0]) {
		return 1
	}
	for count < len(titles) && strings.HasPrefix(name+suite.NameSeparator, strings.Join(titles[:count+1], suite.NameSeparator)+suite.NameSeparator) {
		count++
	}
	return count
}
