package vary

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/parser"
	"github.com/patchlane/patchlane/server/internal/language/javascript/suite"
)

var _ example.Writer = (*program)(nil)

const (
	writingTime = 10 * time.Second
	// laterSuffix ends the site of a result that comes after its call has returned.
	laterSuffix = ":later"
)

// step is a call that a test made, with the Detail of calls.cjs.
type step struct {
	Site         string          `json:"site"`
	ChangesState bool            `json:"changesState"`
	Args         json.RawMessage `json:"args"`
	Awaited      bool            `json:"awaited,omitempty"`
	CalledBack   bool            `json:"calledBack,omitempty"`
	Thrown       *string         `json:"thrown,omitempty"`
	Checks       [][2]string     `json:"checks,omitempty"`
}

// scriptCase is the Case of script.cjs.
type scriptCase struct {
	Path    string `json:"path"`
	Source  string `json:"source"`
	Title   string `json:"title"`
	Comment string `json:"comment"`
	Steps   []step `json:"steps"`
}

// Write implements example.Writer.
func (p *program) Write(ctx context.Context, cases []example.Case) ([]example.File, error) {
	runs, err := p.Run(ctx, example.WritingBatch(cases, writingTime))
	if err != nil {
		return nil, err
	}
	asked := make([]scriptCase, len(cases))
	for i, c := range cases {
		if found := runs[3*i].Calls; c.Call < len(found) {
			wanted := found[c.Call]
			asked[i] = scriptCase{Path: wanted.Path, Source: stage.Text(p.subject.Files, wanted.Path), Title: "example " + c.Name, Comment: c.Comment}
			asked[i].Steps = stepsTo(wanted, runs[3*i+1].Calls, runs[3*i+2].Calls)
		}
	}
	var files []example.File
	if err := parser.Ask(ctx, p.bare().Exec, scriptDir+"/script.cjs", map[string]any{"framework": p.framework, "cases": asked}, &files); err != nil || len(files) != len(cases) {
		return nil, cmp.Or(err, errors.New("the tests that were written do not match the examples"))
	}
	for i, c := range cases {
		// Its imports are those of the file that holds the call, so it must lie beside that.
		testFile, _, _ := strings.Cut(c.Trial.Test, suite.FileSeparator)
		if files[i].Source == "" || path.Dir(testFile) != path.Dir(asked[i].Path) {
			files[i] = example.File{}
			continue
		}
		files[i].Path = besideTest(testFile, c.Name)
		files[i].Test = files[i].Path + suite.FileSeparator + asked[i].Title
	}
	return files, nil
}

// stepsTo returns the calls up to the wanted one, of which it keeps the checks that held twice.
func stepsTo(wanted example.Call, first, second []example.Call) (steps []step) {
	same := func(call example.Call) bool { return call.Site == wanted.Site && call.Text == wanted.Text }
	at := slices.IndexFunc(first, func(call example.Call) bool { return same(call) && call.Result == wanted.Result })
	if at < 0 {
		at = slices.IndexFunc(first, same)
	}
	var again step
	if at < 0 || at >= len(second) || json.Unmarshal(second[at].Detail, &again) != nil || first[at].Detail == nil {
		return nil
	}
	for _, call := range first[:at+1] {
		next := step{Site: strings.TrimSuffix(call.Site, laterSuffix), ChangesState: len(call.State) > 0}
		if json.Unmarshal(call.Detail, &next) == nil {
			steps = append(steps, next)
		}
	}
	if len(steps) > 0 {
		last := &steps[len(steps)-1]
		last.Checks = slices.DeleteFunc(last.Checks, func(check [2]string) bool { return !slices.Contains(again.Checks, check) })
	}
	return steps
}

// testSuffix matches the end of a name that makes it a test's: ".test.ts", "_spec.js" or just ".js".
var testSuffix = regexp.MustCompile(`([._-](test|spec))?\.\w+$`)

// besideTest gives a path that the patterns which find a test file will find too.
func besideTest(file, name string) string {
	suffix := testSuffix.FindString(file)
	return strings.TrimSuffix(file, suffix) + "-example-" + name + suffix
}
