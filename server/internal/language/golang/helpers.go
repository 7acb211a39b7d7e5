package golang

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// packageUse is a folder of Go files, and the folders that import it.
type packageUse struct {
	hasSource, hasTests, usesTesting bool
	bySource, byTests                []string
}

// followImports finds the helpers that have no _test suffix, and the packages that source
// imports whatever their folders are called.
func followImports(s *config.Survey) {
	packages := packageUses(s)
	var isHelper func(dir string) bool
	verdicts := map[string]bool{}
	isHelper = func(dir string) bool {
		if verdict, ok := verdicts[dir]; ok {
			return verdict
		}
		p := packages[dir]
		folder := path.Base(dir)
		inTestFolder := s.InTestFolder(dir + "/_")
		looksLikeOne := inTestFolder || p.usesTesting || config.HelperNames.Match(folder) || !p.hasTests && (strings.HasSuffix(folder, "test") ||
			// Nothing outside can import an internal package, so one that has no tests of its own and
			// serves other packages' tests has no other use.
			config.HasFolder(dir+"/", "internal") && !slices.ContainsFunc(p.byTests, func(by string) bool { return !packages[by].hasSource || s.InTestFolder(by+"/_") }))
		verdicts[dir] = false // This ends an import cycle.
		verdicts[dir] = dir != "." && looksLikeOne && (inTestFolder || len(p.byTests)+len(p.bySource) > 0) &&
			!slices.ContainsFunc(p.bySource, func(by string) bool { return !isHelper(by) })
		return verdicts[dir]
	}
	// These are noted last, since InTestFolder looks at what has been.
	var product []string
	for dir, p := range packages {
		switch {
		case !p.hasSource:
		case isHelper(dir):
			s.Support[dir+"/"] = true
		case s.InTestFolder(dir + "/_"):
			product = append(product, dir+"/")
		}
	}
	for _, dir := range product {
		s.Product[dir], s.Product[dir+"*.go"] = true, true
	}
}

func packageUses(s *config.Survey) map[string]*packageUse {
	modules := map[string]string{}
	for _, name := range s.Base.Paths() {
		if path.Base(name) == "go.mod" && !config.HasFolder(name, "testdata", "vendor") {
			modules[modfile.ModulePath(s.Read(name))] = path.Dir(name)
		}
	}
	packages := map[string]*packageUse{}
	at := func(dir string) *packageUse {
		if packages[dir] == nil {
			packages[dir] = &packageUse{}
		}
		return packages[dir]
	}
	for _, name := range s.Code {
		if path.Ext(name) != ".go" || config.HasFolder(name, "testdata", "vendor") {
			continue
		}
		dir, data, isTest := path.Dir(name), s.Read(name), isTestFile(name)
		p := at(dir)
		p.hasTests, p.hasSource = p.hasTests || isTest, p.hasSource || !isTest
		_, imports := readHeader(name, data)
		if !isTest && slices.Contains(imports, "testing") {
			takesTest, unexported := scan.Helps(name, data)
			p.usesTesting = p.usesTesting || takesTest
			if takesTest && (unexported || config.HelperNames.Match(config.Stem(name)) || config.HelperHints.Match(config.Stem(name))) {
				s.Support[name] = true
			}
		}
		for _, imported := range imports {
			switch to, ok := localFolder(modules, imported); {
			case !ok || to == dir:
			case isTest || s.Support[name]:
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
