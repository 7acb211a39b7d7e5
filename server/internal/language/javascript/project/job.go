package project

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// The frameworks, by their values for the runner setting.
const (
	Node   = "node"
	Jest   = "jest"
	Vitest = "vitest"
	Mocha  = "mocha"
	Tape   = "tape"
	Tap    = "tap"
	AVA    = "ava"
)

// Frameworks lists them all.
var Frameworks = []string{Node, Jest, Vitest, Mocha, Tape, Tap, AVA}

// ReportsInTAP reports whether all that is known of a framework's run is what it prints.
func ReportsInTAP(framework string) bool { return framework == Tap || framework == AVA }

// RunsByFile reports whether a framework is started once for each file. The others find their own files.
func RunsByFile(framework string) bool {
	return framework != Jest && framework != Vitest && framework != Mocha
}

// Job is one command of a package's that runs tests.
type Job struct {
	Package   *Package
	Dir       string
	Framework string
	// Env, Program and Args are words for a shell, as the script spells them. Args has none that
	// choose a reporter, measure coverage, watch, or stop at the first failure.
	Env, Program, Args []string
	// Patterns are the files, folders and globs, from the root, that a framework which RunsByFile is given.
	Patterns []string
}

// Jobs returns the commands that test the project. The root's own stand for a whole workspace,
// unless its script goes through the other packages too.
func (p *Project) Jobs() []Job {
	jobs, fansOut := p.jobsOf(p.Root())
	if len(jobs) == 0 || fansOut {
		for _, member := range p.Packages[1:] {
			own, _ := p.jobsOf(member)
			jobs = append(jobs, own...)
		}
	}
	if len(jobs) > 0 {
		return jobs
	}
	// A script that hides its framework, as behind make or a file of its own.
	needs := p.Root().Needs()
	if at := slices.IndexFunc(Frameworks[1:], func(name string) bool { return needs[name] != "" || p.CountTests(name) > 0 }); at >= 0 {
		return []Job{p.usualJob(Frameworks[1+at])}
	}
	return nil
}

// JobsUnder returns the jobs as the settings have them.
func (p *Project) JobsUnder(cfg *config.Config) []Job {
	jobs := slices.DeleteFunc(p.Jobs(), func(job Job) bool { return ReportsInTAP(job.Framework) && !ReportsInTAP(cfg.Runner) })
	at := slices.IndexFunc(jobs, func(job Job) bool { return job.Framework == cfg.Runner })
	switch {
	case at < 0:
		jobs = []Job{p.usualJob(cfg.Runner)}
	case cfg.Test.Args != nil || cfg.Test.Files != nil:
		jobs = jobs[at : at+1]
	}
	if cfg.Test.Args != nil {
		jobs[0].Args = []string{text.ShellWords(cfg.Test.Args...)}
	}
	if cfg.Test.Files != nil {
		jobs[0].Patterns = cfg.Test.Files
	}
	return jobs
}

func (p *Project) usualJob(framework string) Job {
	return Job{Package: p.Root(), Dir: ".", Framework: framework, Program: []string{framework}}
}

// jobsOf reads the first script that runs tests, starting with the one named test.
func (p *Project) jobsOf(pkg *Package) (jobs []Job, fansOut bool) {
	for _, name := range pkg.testScripts() {
		for _, s := range pkg.steps(name) {
			fansOut = fansOut || s.fansOut && slices.ContainsFunc(textsOf(s.words), namesTests)
			job, isJob := p.jobOf(pkg, s)
			if isJob && !slices.ContainsFunc(jobs, job.equals) {
				jobs = append(jobs, job)
			}
		}
		if len(jobs) > 0 || fansOut {
			break
		}
	}
	return jobs, fansOut
}

func namesTests(text string) bool {
	return strings.Contains(text, "test") || strings.Contains(text, "unit")
}

func (pkg *Package) testScripts() []string {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(pkg.Scripts)), func(name string) bool {
		isOfAnotherKind := config.Names("*e2e* *browser* *bench* *update* *debug* *types*").Match(name)
		return isOfAnotherKind || !namesTests(name) && !strings.Contains(pkg.Scripts[name], "--test")
	})
	return slices.Concat([]string{"test", "test:unit", "unit"}, others)
}

// Within gives a file's path from the job's folder.
func (j Job) Within(file string) string { return strings.TrimPrefix(file, j.Dir+"/") }

func (j Job) equals(other Job) bool {
	words := func(job Job) []string {
		return slices.Concat([]string{job.Dir}, job.Env, job.Program, job.Args, job.Patterns)
	}
	return slices.Equal(words(j), words(other))
}

// frameworkOf knows a program by its name or its path: "jest", "node_modules/mocha/bin/_mocha".
func frameworkOf(program string) string {
	if strings.Contains(program, "/") && !strings.Contains(program, "node_modules/") && !strings.Contains(program, "bin") {
		return ""
	}
	name := strings.TrimSuffix(strings.TrimSuffix(path.Base(program), ".js"), ".mjs")
	if name != Node && slices.Contains(Frameworks, name) {
		return name
	}
	return map[string]string{"_mocha": Mocha, "ts-mocha": Mocha, "react-scripts": Jest, "craco": Jest, "react-app-rewired": Jest, "tsdx": Jest, "dts": Jest}[name]
}

// frameworkAt finds the word of a command that starts a framework, or returns -1.
func frameworkAt(texts []string) int {
	// These only mention one, as in "standard --env mocha".
	const bystanders config.Names = "echo rm rimraf mkdir tsc eslint xo standard semistandard ts-standard"
	at := slices.IndexFunc(texts, func(text string) bool { return frameworkOf(text) != "" })
	if at >= 0 && slices.ContainsFunc(texts[:at], bystanders.Match) {
		return -1
	}
	return at
}

// launchers change how a framework runs, so they stay. Other wrappers, such as nyc and npx, go.
const launchers config.Names = "node tsx ts-node babel-node dotenv dotenvx env-cmd"

func (p *Project) jobOf(pkg *Package, s step) (Job, bool) {
	texts := textsOf(s.words)
	job := Job{Package: pkg, Dir: s.dir, Env: typedOf(s.env)}
	at := frameworkAt(texts)
	node := slices.IndexFunc(texts, func(text string) bool { return text == "node" || text == "tsx" })
	switch {
	case s.fansOut || strings.HasPrefix(s.dir, ".."):
		return job, false
	case node >= 0 && slices.Contains(texts, "--test"):
		job.Framework, at = Node, node
	case at < 0:
		return job, false
	default:
		job.Framework = frameworkOf(texts[at])
	}
	start := slices.IndexFunc(texts[:at], launchers.Match)
	if start < 0 {
		start = at
	}
	for _, before := range s.words[:start] {
		if assignment.MatchString(before.text) {
			job.Env = append(job.Env, before.typed)
		}
	}
	job.Program = typedOf(s.words[start : at+1])
	args := s.words[at+1:]
	if job.Framework == Jest && !strings.Contains(texts[at], Jest) && (len(args) == 0 || args[0].text != "test") ||
		job.Framework == Vitest && len(args) > 0 && slices.Contains([]string{"bench", "typecheck", "list"}, args[0].text) {
		return job, false
	}
	if texts[at] == "tsx" {
		job.Program[len(job.Program)-1], job.Args = "node", []string{"--import=tsx"}
	}
	if job.Framework == Mocha || job.Framework == Tape {
		for _, module := range p.nycPreloads(pkg, slices.Concat(s.wrappers, texts[:at])) {
			job.Args = append(job.Args, "--require", text.ShellWords(module))
		}
	}
	p.readArguments(&job, args)
	return job, true
}
