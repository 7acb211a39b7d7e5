package project

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

func isOutputFolder(name string) bool {
	return config.Names("dist dist-* build lib out cjs esm es distribution").Match(name)
}

var (
	buildScripts config.Names = "build build[:-]* compile compile[:-]* bundle transpile generate codegen"
	compilers    config.Names = "tsc rollup babel tsup esbuild"
	// quotedPath matches a string such as '../dist/index.js' or "..".
	quotedPath = regexp.MustCompile(`["'](\.\.?(?:/[^"'\s]*)?)["']`)
	// aliases matches the settings with which a framework finds a package's source in place of its build.
	aliases = regexp.MustCompile(`\balias(es)?\b|moduleNameMapper|[tT]s[cC]onfigPaths|\bconditions\b`)
)

// Builds returns the commands that make what the jobs' tests use and the tree lacks. A package
// comes after those that it depends on.
func (p *Project) Builds(jobs []Job, isTest func(name string) bool) [][]string {
	b := &builder{Project: p, seen: map[*Package]bool{}, passed: map[*Package]bool{}}
	for _, job := range jobs {
		hasAliases := p.hasAliases(job.Package)
		for _, pkg := range p.Packages {
			isTested := pkg == job.Package || job.Package == p.Root()
			if isTested && !hasAliases {
				b.addDependencies(pkg)
			}
			if scripts := pkg.buildsBeforeTests(); pkg == job.Package && len(scripts) > 0 {
				b.add(pkg, scripts...)
			} else if isTested && p.testsUseOutput(pkg, job, hasAliases, isTest) {
				b.add(pkg, pkg.buildScript())
			}
		}
	}
	return b.commands
}

type builder struct {
	*Project
	// seen holds the packages that are built, and passed those that need no build themselves.
	seen, passed map[*Package]bool
	commands     [][]string
}

// add runs some of a package's scripts. A member that has none, which is named by "", is left to the root's build.
func (b *builder) add(pkg *Package, scripts ...string) {
	if b.seen[pkg] {
		return
	}
	b.seen[pkg] = true
	b.addDependencies(pkg)
	for _, name := range scripts {
		if name == "" && pkg != b.Root() {
			b.add(b.Root(), b.Root().buildScript())
		}
		for _, part := range []string{"pre" + name, name, "post" + name} {
			if script := pkg.Scripts[part]; script != "" && name != "" {
				b.commands = append(b.commands, []string{"sh", "-c", pkg.Enter(pkg.Dir, part) + script})
			}
		}
	}
}

func (b *builder) addDependencies(pkg *Package) {
	for _, name := range slices.Sorted(maps.Keys(pkg.Needs())) {
		at := slices.IndexFunc(b.Packages, func(other *Package) bool { return other.Name == name && other != pkg })
		if at < 0 {
			continue
		}
		if needed := b.Packages[at]; b.lacksEntry(needed) {
			b.add(needed, needed.buildScript())
		} else if !b.passed[needed] {
			b.passed[needed] = true
			b.addDependencies(needed)
		}
	}
}

// Enter begins a shell script, started in the project's root, that runs as one of the package's own does.
func (pkg *Package) Enter(dir, script string) string {
	entered := "export " + text.ShellWords("npm_lifecycle_event="+script, "npm_package_name="+pkg.Name, "npm_package_version="+pkg.Version) + "; "
	if dir == "." {
		return entered
	}
	for folder := range strings.SplitSeq(dir, "/") {
		entered += "cd " + text.ShellWords("./"+folder) + ` || exit; PATH=$PWD/node_modules/.bin:$PATH; `
	}
	return entered
}

func (pkg *Package) buildScript() string {
	for _, name := range []string{"build", "compile", "prepack", "prepare"} {
		if script := pkg.Scripts[name]; script != "" && !strings.Contains(script, "husky") {
			return name
		}
	}
	return ""
}

// buildsBeforeTests names the scripts that the test script itself calls in order to build, before the last of its tests.
func (pkg *Package) buildsBeforeTests() (names []string) {
	beforeTests := 0
	for _, s := range pkg.steps("test") {
		texts := textsOf(s.words)
		if slices.Contains(texts, "--test") || frameworkAt(texts) >= 0 {
			beforeTests = len(names)
			continue
		}
		at := slices.IndexFunc(s.scripts, buildScripts.Match)
		if at < 0 && s.scripts[len(s.scripts)-1] == "pretest" && compilers.Match(texts[0]) && !slices.Contains(texts, "--noEmit") {
			at = len(s.scripts) - 1
		}
		if at >= 0 && !slices.Contains(names, s.scripts[at]) {
			names = append(names, s.scripts[at])
		}
	}
	return names[:beforeTests]
}

// lacksEntry reports whether importing a package leads to a file that only its build makes.
func (p *Project) lacksEntry(pkg *Package) bool {
	entries := []string{pkg.Main}
	if pkg.Exports != nil {
		entries = nil
		for _, match := range quotedPath.FindAllSubmatch(pkg.Exports, -1) {
			entries = append(entries, string(match[1]))
		}
	}
	return slices.ContainsFunc(entries, func(entry string) bool {
		name := path.Join(pkg.Dir, entry)
		isTarget := !strings.Contains(entry, ".d.") && !bytes.Contains(pkg.Exports, []byte(`"`+entry+`":`))
		isMissing := IsScript(entry) && !strings.Contains(entry, "*") && !p.Files.Has(name)
		return isTarget && (isMissing || p.isOutput(pkg, name))
	})
}

// isOutput reports whether a path lies in one of a package's usual folders for built code, which the tree lacks.
func (p *Project) isOutput(pkg *Package, name string) bool {
	folder, _, _ := strings.Cut(strings.TrimPrefix(name, pkg.Dir+"/"), "/")
	dir := path.Join(pkg.Dir, folder)
	return pkg.Holds(name) && isOutputFolder(folder) && !p.Files.HasDir(dir) && !p.Files.Has(dir+".js") && !p.Files.Has(dir+".ts")
}

func (p *Project) testsUseOutput(pkg *Package, job Job, hasAliases bool, isTest func(name string) bool) bool {
	isOutput := func(name string) bool { return p.isOutput(pkg, name) }
	if slices.ContainsFunc(job.Patterns, isOutput) || slices.ContainsFunc(job.Args, func(arg string) bool { return isOutput(path.Join(job.Dir, strings.Trim(arg, `'"`))) }) {
		return true
	}
	lacksEntry := p.lacksEntry(pkg)
	return slices.ContainsFunc(p.Files.Paths(), func(name string) bool {
		if !IsScript(name) || !pkg.Holds(name) || !isTest(name) {
			return false
		}
		source := Content(p.Files, name)
		paths := ImportedPaths(name, source)
		importsItself := slices.Contains(paths, pkg.Dir) || pkg.Name != "" && !hasAliases && Imports(source, pkg.Name)
		return slices.ContainsFunc(paths, isOutput) || importsItself && lacksEntry
	})
}

func (p *Project) hasAliases(pkg *Package) bool {
	return slices.ContainsFunc(p.Files.Paths(), func(name string) bool {
		isSettings := config.Names("vitest.*.?s vitest.*.m?s vite.config.* jest.config.*").Match(path.Base(name))
		return isSettings && (path.Dir(name) == pkg.Dir || path.Dir(name) == ".") && aliases.Match(Content(p.Files, name))
	})
}
