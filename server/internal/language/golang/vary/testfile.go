package vary

import (
	"cmp"
	"fmt"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// mostChecks keeps a test short enough to read.
const mostChecks = 12

// file returns the script as a test file, or false if it cannot be one or would expect nothing. The
// opposite of a test fails only if all that the test expects holds.
func (s *script) file(name, comment string, opposite bool) (string, bool) {
	setup, call := s.write()
	last := s.steps[len(s.steps)-1]
	results := resultNames(last.Results, strings.Join(setup, "\n"))
	used := make([]string, len(results))
	var checks, holds []string
	for _, check := range last.Checks {
		subject := check.Path
		// State is checked only where no result says more, and only through a variable that the script has.
		if check.Result < 0 && (len(checks) > 0 && slices.Contains(last.Results, "value") || !declares(setup, subject)) || check.Result >= len(results) || len(checks) == mostChecks {
			continue
		}
		if check.Result >= 0 {
			subject, used[check.Result] = results[check.Result]+subject, results[check.Result]
		}
		checks, holds = append(checks, expect(subject, check)), append(holds, compared(subject, check)+" == "+wanted(check))
	}
	if s.failed || len(checks) == 0 {
		return "", false
	}
	if strings.Join(used, "") != "" {
		for i := range used {
			used[i] = cmp.Or(used[i], "_")
		}
		call = strings.Join(used, ", ") + " := " + call
	}
	if opposite {
		comment = "A reviewer marked this as wrong: " + comment
		checks = []string{"if " + strings.Join(holds, " &&\n") + " {\nt.Error(\"the result is still the one that was marked as wrong\")\n}"}
	}
	body := strings.Join(slices.Concat(setup, []string{call}, checks), "\n")
	function := fmt.Sprintf("// %s\nfunc %s(t *testing.T) {\n%s\n}\n", comment, name, body)
	imports, ok := s.imports(last.file, function)
	source, err := format.Source(fmt.Appendf(nil, "%s\n\npackage %s\n\nimport (\n%s)\n\n%s", scan.Constraint(last.file.syntax), last.file.syntax.Name.Name, imports, function))
	return string(source), ok && err == nil
}

func declares(setup []string, subject string) bool {
	root := strings.FieldsFunc(subject+".", func(r rune) bool { return r == '.' || r == '[' })
	return len(root) > 0 && slices.ContainsFunc(setup, func(line string) bool {
		left, _, _ := strings.Cut(line, "=")
		return slices.Contains(strings.Fields(strings.ReplaceAll(left, ",", " ")), root[0])
	})
}

func resultNames(kinds []string, setup string) (names []string) {
	for _, kind := range kinds {
		base := "got"
		if kind == "error" {
			base = "err"
		}
		name := base
		for n := 2; slices.Contains(names, name) || declares(strings.Split(setup, "\n"), name); n++ {
			name = base + strconv.Itoa(n)
		}
		names = append(names, name)
	}
	return names
}

// compared is the expression that a check looks at, and wanted its literal.
func compared(subject string, check wire.Check) string {
	switch {
	case check.Length:
		return "len(" + subject + ")"
	case check.Printed:
		return "fmt.Sprint(" + subject + ")"
	case check.Want != wanted(check):
		return "string(" + subject + ")"
	}
	return subject
}

func wanted(check wire.Check) string {
	if text, isBytes := strings.CutPrefix(check.Want, "[]byte("); isBytes {
		return strings.TrimSuffix(text, ")")
	}
	return check.Want
}

func expect(subject string, check wire.Check) string {
	got, want, report := compared(subject, check), wanted(check), "Errorf"
	if check.Length {
		report = "Fatalf" // What follows indexes it.
	}
	name := strings.ReplaceAll(got, "%", "%%")
	if strings.HasPrefix(want, `"`) || strings.HasPrefix(want, "`") {
		message := strconv.Quote(strings.ReplaceAll(subject, "%", "%%") + " is %q")
		return fmt.Sprintf("if %s != %s {\nt.%s(%s, %[1]s)\n}", got, want, report, message)
	}
	differs := cmp.Or(map[string]string{"true": "!" + got, "false": got}[want], got+" != "+want)
	return fmt.Sprintf("if %s {\nt.%s(%s, %s)\n}", differs, report, strconv.Quote(name+" is %v, want "+want), got)
}

// imports returns the import lines that a function needs, standard packages first, as a test file spells them.
func (s *script) imports(like *file, function string) (string, bool) {
	syntax, err := parser.ParseFile(token.NewFileSet(), "", "package p\n"+function, 0)
	if err != nil {
		return "", false
	}
	known := map[string]string{"fmt": `"fmt"`, "testing": `"testing"`, "time": `"time"`}
	dotted := map[string]string{}
	for _, f := range append(slices.Clone(s.files), like) {
		for _, spec := range f.syntax.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value)
			name, imported := path.Base(importPath), s.info.PkgNameOf(spec)
			if imported != nil {
				name = imported.Name()
			}
			known[name] = f.text(spec)
			if name == "." && imported != nil && f == like {
				for _, exported := range imported.Imported().Scope().Names() {
					dotted[exported] = f.text(spec)
				}
			}
		}
	}
	needed := map[string]bool{}
	for name := range scan.Qualifiers(syntax) {
		if known[name] != "" {
			needed[known[name]] = true
		}
	}
	for _, name := range syntax.Unresolved { //nolint:staticcheck // Only local names are resolved, which is all that is asked.
		if line := dotted[name.Name]; line != "" && name.IsExported() {
			needed[line] = true
		}
	}
	var standard, others string
	for _, line := range slices.Sorted(maps.Keys(needed)) {
		if first, _, _ := strings.Cut(line, "/"); strings.Contains(first, ".") {
			others += line + "\n"
		} else {
			standard += line + "\n"
		}
	}
	return standard + "\n" + others, true
}
