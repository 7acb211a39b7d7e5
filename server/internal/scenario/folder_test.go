package scenario_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/scenario"
)

// ownCases keeps its cases inside the project, where they must not be seen.
const ownCases = `
-- total.go --
func total() int {
	sum := 1
	return sum
}
-- cases/cases.yaml --
project: ..
-- cases/README.md --
-- cases/sums/case.yaml --
severity: 2
tests: [TestTotal]
symptom: {title: Totals are wrong}
variants:
  - id: default
    file: total.go
    find: |-
      sum := 1
      	return
    replace: |-
      sum := 2
      	return
    root_cause: It starts at two.
-- cases/sums/_incident/total_test.go --
-- cases/sums/_held-out/more_test.go --
`

// openOwn lets change rewrite the archive, and save each file's content.
func openOwn(t *testing.T, change *strings.Replacer, save func(name, content string) string) (*scenario.Catalog, error) {
	archive := txtar.Parse([]byte(change.Replace(ownCases)))
	for i, file := range archive.Files {
		archive.Files[i].Data = []byte(save(file.Name, string(file.Data)))
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, must(txtar.FS(archive))); err != nil {
		t.Fatal(err)
	}
	return scenario.OpenFolder(t.Context(), "own", filepath.Join(dir, "cases"))
}

func asItIs(_, content string) string { return content }

func TestOwnCasesAsPeopleSaveThem(t *testing.T) {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	for name, save := range map[string]func(name, content string) string{
		"plain":       asItIs,
		"all in CRLF": func(_, content string) string { return crlf(content) },
		"BOM and CRLF": func(name, content string) string {
			return map[bool]string{true: "\uFEFF" + crlf(content), false: content}[filepath.Ext(name) == ".yaml"]
		},
	} {
		catalog, err := openOwn(t, strings.NewReplacer(), save)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		built := must(catalog.Build(bugs("sums")))
		broken, _ := built.Tree.File("total.go")
		if want := save("total.go", "func total() int {\n\tsum := 2\n\treturn sum\n}\n"); string(broken.Data) != want {
			t.Errorf("%s: the broken file is %q, want %q", name, broken.Data, want)
		}
		if !slices.Equal(built.Tree.Paths(), []string{"total.go", "total_test.go"}) || !slices.Equal(built.HeldOut.Paths(), []string{"more_test.go"}) {
			t.Errorf("%s: the tree has %v, and %v is held out", name, built.Tree.Paths(), built.HeldOut.Paths())
		}
	}
}

func TestMistakesInOwnCasesAreNamed(t *testing.T) {
	for want, change := range map[string][]string{
		"there is no cases.yaml":                {"cases/cases.yaml", "cases/case.yml"},
		"project is missing":                    {"project: ..", "project: ''"},
		"there is no folder":                    {"project: ..", "project: ../nowhere"},
		"holds the whole project":               {"project: ..", "project: ."},
		"folder sums has no case.yaml":          {"sums/case.yaml", "sums/case.yml"},
		"there is no case":                      {"cases/sums", "cases/_sums"},
		"only a-z, 0-9 and dashes":              {"cases/sums", "cases/My Sums"},
		`sums/case.yaml:1: unknown field "sev"`: {"severity:", "sev:"},
		"severity must be":                      {"severity: 2", "severity: 9"},
		"tests must name":                       {"[TestTotal]", "[]"},
		"symptom.title is missing":              {"title: Totals are wrong", ""},
		`must have the id "default"`:            {"id: default", "id: first"},
		"no empty entry":                        {"variants:", "variants:\n  - ~"},
		"listed twice":                          {"It starts at two.", "It starts at two.\n  - id: default"},
		`no file "../total.go"`:                 {"file: total.go", "file: ../total.go"},
		"matches nothing":                       {"      \treturn", "      return"},
		"more than one place":                   {"return sum\n}", "return sum\n\tsum := 1\n\treturn\n}"},
		"root_cause is missing":                 {"It starts at two.", "''"},
		"_held-out holds no":                    {"sums/_held-out", "sums/_incident"},
		"sums/held-out is not read":             {"sums/_held-out/more_test.go --", "sums/_held-out/more_test.go --\n-- cases/sums/held-out/x_test.go --"},
		"_incident holds total.go":              {"_incident/total_test.go", "_incident/total.go"},
	} {
		if _, err := openOwn(t, strings.NewReplacer(change...), asItIs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOwnCasesAreNotCombined(t *testing.T) {
	second := strings.ReplaceAll(ownCases[strings.Index(ownCases, "-- cases/sums"):], "sums", "more")
	catalog := must(openOwn(t, strings.NewReplacer("-- cases/README.md --\n", second), asItIs))
	if err := catalog.Check(bugs("sums", "more")); !refusal.Is(err, refusal.KindPrecondition) {
		t.Errorf("got %v", err)
	}
}

func TestOwnCasesMayHoldTheirProject(t *testing.T) {
	catalog := must(openOwn(t, strings.NewReplacer("-- total.go", "-- cases/_project/total.go", "project: ..", "project: _project"), asItIs))
	if got := catalog.Project.Paths(); !slices.Equal(got, []string{"total.go"}) {
		t.Errorf("the project has %v", got)
	}
}
