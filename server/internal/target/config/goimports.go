package config

import (
	"bytes"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// goPackage is a folder of Go files, and the folders that import it.
type goPackage struct {
	hasSource, hasTests, usesTesting bool
	bySource, byTests                []string
}

// followGoImports finds the helpers that have no _test suffix, and the packages that source
// imports whatever their folders are called.
func (s *survey) followGoImports(code []string) {
	packages := s.goPackages(code)
	var isHelper func(dir string, depth int) bool
	verdicts := map[string]bool{}
	isHelper = func(dir string, depth int) bool {
		if verdict, ok := verdicts[dir]; ok || depth > len(packages) {
			return verdict
		}
		p := packages[dir]
		folder := path.Base(dir)
		inTestFolder := s.inTestFolder(dir+"/_", 0)
		looksLikeOne := inTestFolder || p.usesTesting || helperNames.match(folder) || !p.hasTests && (strings.HasSuffix(folder, "test") ||
			// Nothing outside can import an internal package, so one that has no tests of its own and
			// serves other packages' tests has no other use.
			hasFolder(dir+"/", "internal") && !slices.ContainsFunc(p.byTests, func(by string) bool { return !packages[by].hasSource || s.inTestFolder(by+"/_", 0) }))
		verdicts[dir] = false
		verdicts[dir] = dir != "." && looksLikeOne && (inTestFolder || len(p.byTests)+len(p.bySource) > 0) &&
			!slices.ContainsFunc(p.bySource, func(by string) bool { return !isHelper(by, depth+1) })
		return verdicts[dir]
	}
	var product []string
	for dir, p := range packages {
		switch {
		case !p.hasSource:
		case isHelper(dir, 0):
			s.support[dir+"/"] = true
		case s.inTestFolder(dir+"/_", 0):
			product = append(product, dir+"/")
		}
	}
	for _, dir := range product {
		s.product[dir] = true
	}
}

func (s *survey) goPackages(code []string) map[string]*goPackage {
	modules := map[string]string{}
	for _, name := range s.base.Paths() {
		if path.Base(name) == "go.mod" && !hasFolder(name, "testdata", "vendor") {
			modules[modfile.ModulePath(s.read(name))] = path.Dir(name)
		}
	}
	packages := map[string]*goPackage{}
	at := func(dir string) *goPackage {
		if packages[dir] == nil {
			packages[dir] = &goPackage{}
		}
		return packages[dir]
	}
	takesT := regexp.MustCompile(`\btesting\.(T|TB|B|F)\b`)
	exported := regexp.MustCompile(`(?m)^func (\([^)]*\) )?[A-Z]`)
	for _, name := range code {
		if language(name) != golang || hasFolder(name, "testdata", "vendor") {
			continue
		}
		dir, data, isTest := path.Dir(name), s.read(name), strings.HasSuffix(name, "_test.go")
		p := at(dir)
		p.hasTests, p.hasSource = p.hasTests || isTest, p.hasSource || !isTest
		// A file that does not parse still gives the imports before its mistake.
		file, _ := parser.ParseFile(token.NewFileSet(), name, data, parser.ImportsOnly|parser.SkipObjectResolution)
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, "\"`")
			if imported == "testing" && !isTest && takesT.Match(data) {
				p.usesTesting = true
				if helperNames.match(stem(name)) || helperHints.match(stem(name)) || !exported.Match(data) && bytes.Contains(data, []byte("\nfunc ")) {
					s.support[name] = true
				}
			}
			switch to, ok := localFolder(modules, imported); {
			case !ok || to == dir:
			case isTest || s.support[name]:
				at(to).byTests = append(at(to).byTests, dir)
			default:
				at(to).bySource = append(at(to).bySource, dir)
			}
		}
	}
	return packages
}

func localFolder(modules map[string]string, imported string) (string, bool) {
	for module := imported; module != "." && module != "/"; module = path.Dir(module) {
		if dir, ok := modules[module]; ok {
			return path.Join(dir, strings.TrimPrefix(imported, module)), true
		}
	}
	return "", false
}
