package javascript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/install"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/language/javascript/suite"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Manual implements language.Tester. tape and tap print no line for a test as such, so they have no check.
func (Language) Manual(files *tree.Tree, cfg *config.Config) language.Manual {
	// The verifier has read package.json already.
	read, _ := project.Read(files)
	manual := language.Manual{Image: "node:lts", Tools: []string{"node"}, Locate: []string{"node", "-p", "path.dirname(process.execPath)"}}
	if read.NeedsInstall() {
		manual.Install = [][]string{install.ManagerOf(read).Command(files)}
	}
	jobs := read.JobsUnder(cfg)
	if slices.ContainsFunc(jobs, func(job project.Job) bool { return job.Framework == project.Tape || job.Framework == project.Tap }) {
		return manual
	}
	builds := read.Builds(jobs, func(name string) bool { return cfg.Class(name) == config.Test })
	manual.Check = func(id string) language.Check {
		file, title, _ := strings.Cut(language.SharedID(id), suite.FileSeparator)
		at := slices.IndexFunc(jobs, func(job project.Job) bool { return job.Package == read.Owner(file) })
		return checkOf(jobs[max(at, 0)], builds, file, strings.Split(title, suite.NameSeparator))
	}
	return manual
}

func checkOf(job project.Job, builds [][]string, file string, names []string) language.Check {
	within := "./" + job.Within(file)
	last := regexp.QuoteMeta(names[len(names)-1])
	check := language.Check{Passed: "^ *ok [0-9]+ (- )?(.* )?" + last + "( #.*)?$", Failed: "^ *not ok [0-9]+ (- )?(.* )?" + last + "( #.*)?$"}
	var more []string
	switch job.Framework {
	case project.Node:
		more = []string{"--test", "--test-reporter=tap", within}
		check.Passed, check.Failed = "^ *ok [0-9]+ - "+last+"$", "^ *not ok [0-9]+ - "+last+"$"
	case project.Jest:
		more = []string{job.Within(file), "--ci", "--verbose", "--coverage=false", "--watchAll=false", "--reporters=default", "--testNamePattern=" + last + "$"}
		check.Passed, check.Failed = "^ *✓ "+last+`( \(.*\))?$`, "^ *✕ "+last+`( \(.*\))?$`
	case project.Vitest:
		more = []string{within, "--run", "--reporter=tap-flat", "--testNamePattern=" + last + "$"}
		check.Passed = "^ *ok [0-9]+ - .* " + last + "( # time.*)?$"
	case project.Mocha:
		more = []string{"--reporter=tap", "--fgrep=" + strings.Join(names, " ")}
		check.Passed = "^ok [0-9]+ (.* )?" + last + "$"
	case project.AVA:
		more = []string{"--tap", within}
		check.Passed = "^ok [0-9]+ - " + last + "$"
	}
	var script strings.Builder
	script.WriteString(`PATH=$PWD/node_modules/.bin:$PATH; `)
	for _, build := range builds {
		script.WriteString(text.ShellWords(build...) + " && ")
	}
	script.WriteString("{ " + job.Package.Enter(job.Dir, "test") + "env " + strings.Join(slices.Concat(job.Env, job.Program, job.Args), " ") + " " + text.ShellWords(more...) + " 2>&1; }")
	check.Command = config.Shell(script.String())
	return check
}
