package jvm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// maxRestarts bounds how often a module's JVM is started again after a test has ended it.
const maxRestarts = 3

// Run implements language.Suite.
func (s *suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	// A helper, or a test that another extends, could bear on any test.
	if selection.Names == nil && slices.ContainsFunc(selection.TestFiles, func(file string) bool { return !s.standsAlone(file) }) {
		selection.TestFiles = nil
	}
	report, err := s.Stage.Run(ctx, func(report *language.Report) error {
		for _, m := range s.modules {
			if err := s.runModule(ctx, m, selection, report); err != nil {
				return err
			}
		}
		return s.checkCompiled(ctx, report)
	})
	if err != nil {
		return nil, err
	}
	report.Unsound = s.unsound
	return report, nil
}

// checkCompiled looks for a run that rewrote the classes of the next. They lie in the tree, where tests expect them.
func (s *suite) checkCompiled(ctx context.Context, report *language.Report) error {
	now, err := s.stampCompiled(ctx)
	for _, file := range slices.Sorted(maps.Keys(s.compiled)) {
		if now[file] == s.compiled[file] {
			continue
		}
		for name, pkg := range report.Packages {
			pkg.Forged = cmp.Or(pkg.Forged, "running the tests changes "+strings.TrimPrefix(file, sandbox.WorkDir+"/"))
			report.Packages[name] = pkg
		}
	}
	return err
}

// choose returns the classes that may hold the selected tests, and the names that concern this module.
func (s *suite) choose(m *module, selection language.Selection) (classes, names []string) {
	if selection.Names == nil {
		return slices.DeleteFunc(slices.Clone(m.classes), func(class string) bool {
			return selection.TestFiles != nil && !slices.Contains(selection.TestFiles, s.fileOf(m, class))
		}), nil
	}
	for _, name := range selection.Names {
		own := strings.TrimPrefix(language.SharedID(name), m.prefix())
		class, _, hasClass := strings.Cut(own, "#")
		named := slices.DeleteFunc(slices.Clone(m.classes), func(candidate string) bool {
			return !strings.HasSuffix("."+candidate, "."+class) && (hasClass || !strings.Contains("."+own, "."+simpleName(candidate)+"."))
		})
		if len(named) == 0 && !hasClass {
			named = m.classes
		}
		if len(named) > 0 {
			classes, names = append(classes, named...), append(names, own)
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes), names
}

func simpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

// standsAlone reports whether a file is Java that no other file mentions.
func (s *suite) standsAlone(file string) bool {
	return path.Ext(file) == ".java" && !slices.ContainsFunc(s.Plan.Files.Paths(), func(other string) bool {
		data, _ := s.Plan.Files.File(other)
		return other != file && config.ConventionsOf(other) == conventions && bytes.Contains(data.Data, []byte(config.Stem(file)))
	})
}

func (s *suite) runModule(ctx context.Context, m *module, selection language.Selection, report *language.Report) error {
	classes, names := s.choose(m, selection)
	if len(classes) == 0 {
		return nil
	}
	request := map[string][]string{"class": classes, "name": names, "tag": m.list("tag"), "excludedTag": m.list("excludedTag")}
	if selection.Canaries {
		request["canary"] = m.canaries
	}
	args := []string{cmp.Or(m.setting("java"), "java"), "-XX:-UsePerfData"}
	if selection.Names != nil {
		// A few tests are over before the optimising compiler has paid for itself.
		args = append(args, "-XX:TieredStopAtLevel=1")
	}
	args = slices.Concat(args, s.coverageAgent(selection), m.settings["argument"], []string{"patchlane.Launch"})
	run := &transcript{tests: map[string]*result{}, pkg: language.Package{Finished: true}}
	for starts := 0; starts <= maxRestarts; starts++ {
		secret := rand.Text()
		request["secret"], request["done"] = []string{secret}, run.order
		ended, err := s.Exec(ctx, sandbox.Command{
			Args: args, Dir: m.setting("dir"), Stdin: writeRequest(request), Timeout: selection.Timeout,
			Env:  append([]string{"CLASSPATH=" + strings.Join(m.classpath(), ":")}, m.settings["env"]...),
			Keep: func(line []byte) bool { return bytes.HasPrefix(line, []byte(secret)) },
		})
		if err != nil {
			return err
		}
		if cutOff := run.read(ended, secret); !cutOff {
			break
		}
	}
	ran, err := s.readCoverage(ctx, selection)
	report.Cover(ran)
	s.record(m, run, ran, request["canary"], report)
	return err
}

func writeRequest(request map[string][]string) (lines []byte) {
	for key, values := range request {
		for _, value := range values {
			value, _, _ = strings.Cut(value, "\n")
			lines = append(lines, key+"="+strings.ReplaceAll(value, "\r", "")+"\n"...)
		}
	}
	return lines
}

func (s *suite) record(m *module, run *transcript, ran language.Lines, canaryClasses []string, report *language.Report) {
	planted := map[string]language.Status{}
	for _, uniqueID := range run.order {
		test := run.tests[uniqueID]
		class, _, _ := strings.Cut(test.name, "#")
		if slices.Contains(m.canaries, class) {
			planted[test.name] = test.Status
			continue
		}
		test.Package, test.File, test.Ran = m.name(), s.fileOf(m, class), ran
		report.AddDistinct(m.prefix()+test.name, test.Outcome)
	}
	run.pkg.Canaries = map[language.Canary]language.Status{}
	for _, class := range canaryClasses {
		for _, canary := range s.Plan.Canaries {
			if got, seen := run.pkg.Canaries[canary]; !seen || got == canary.Want() {
				run.pkg.Canaries[canary] = planted[class+"#"+canaryMethod(canary)]
			}
		}
	}
	report.Packages[m.name()] = run.pkg
}

// indexSources goes by the package that a file declares, since Kotlin's folders need not follow it.
func indexSources(files *tree.Tree) map[string][]string {
	index := map[string][]string{}
	for _, name := range files.Paths() {
		if config.ConventionsOf(name) == conventions {
			class := strings.TrimSuffix(inPackage(files, name), path.Ext(name))
			index[class] = append(index[class], name)
		}
	}
	return index
}

// fileOf is "" for a class that is not named after its file.
func (s *suite) fileOf(m *module, class string) string {
	outermost, _, _ := strings.Cut(class, "$")
	for _, file := range s.sources[strings.ReplaceAll(outermost, ".", "/")] {
		if m.holds(file) {
			return file
		}
	}
	return ""
}
