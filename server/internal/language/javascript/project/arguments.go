package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/server/internal/target/config"
)

// options is what must be known of a framework's command line.
type options struct {
	// valued take the next word and listed all up to the next option, unless "=" joins them to one.
	valued, listed config.Names
	// dropped are left out, less those that are kept.
	dropped, kept config.Names
}

var optionsOf = map[string]options{
	Node: {
		valued: `-r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists --disable-warning
			--unhandled-rejections --dns-result-order --input-type --experimental-default-type --experimental-config-file --title
			--experimental-specifier-resolution --localstorage-file --max-http-header-size --redirect-warnings --allow-fs-read --allow-fs-write
			--test-reporter --test-reporter-destination --test-concurrency --test-timeout --test-name-pattern --test-skip-pattern --test-shard
			--test-global-setup --test-isolation --experimental-test-isolation --test-coverage-* --test-rerun-failures --watch-path`,
		dropped: `-- --test* --experimental-test-isolation *coverage* --watch*`,
		kept:    `--test-force-exit --test-timeout --test-global-setup`,
	},
	Jest: {
		listed: `--reporters --coverageReporters --coveragePathIgnorePatterns --watchPathIgnorePatterns`,
		valued: `--coverage[A-Z]* --collectCoverageFrom --outputFile --cacheDirectory --testRunner --testSequencer --changedSince --shard`,
		dropped: `-- --reporters --coverage* --collectCoverage* --outputFile --json --watch* --bail -b --ci -u --updateSnapshot --forceExit --passWithNoTests
			--cacheDirectory --testRunner --testSequencer -o --onlyChanged --changedSince --shard --detectOpenHandles --randomize`,
	},
	Vitest: {
		valued:  `--reporter --outputFile* --bail --shard --changed --coverage.*`,
		dropped: `-- run watch dev --run -w --watch --no-watch --ui --reporter --outputFile* --coverage* --no-coverage --bail -u --update --changed --shard`,
	},
	Mocha: {dropped: `-- -w --watch -p --parallel`},
	Tape:  {valued: `-r --require -i --ignore --ignore-pattern`, dropped: `--`},
	Tap: {
		valued:  `-R --reporter -j --jobs -t --timeout -o --output-file --node-arg --test-arg --test-env --before --after --coverage-* --lines --branches --functions --statements --rcfile`,
		dropped: `-- run -R* --reporter -o --output-file -b --bail -w --watch *coverage* --cov --100 --lines --branches --functions --statements`,
	},
	AVA: {valued: `-m --match -c --concurrency -T --timeout --config --node-arguments`, dropped: `-t --tap -v --verbose -w --watch --fail-fast -u --update-snapshots`},
}

func (p *Project) readArguments(job *Job, args []word) {
	known := optionsOf[job.Framework]
	isComputed := false
	for i := 0; i < len(args); i++ {
		flag, _, isJoined := strings.Cut(args[i].text, "=")
		isFlag := strings.HasPrefix(flag, "-")
		first := i
		if isFlag && !isJoined {
			i += p.countValues(job, flag, textsOf(args[i+1:]))
		}
		words := args[first : i+1]
		switch {
		case known.dropped.Match(flag) && !known.kept.Match(flag):
		case isFlag || !RunsByFile(job.Framework):
			job.Args = append(job.Args, typedOf(words)...)
		case strings.ContainsAny(flag, "$`"):
			isComputed = true
		default:
			job.Patterns = append(job.Patterns, path.Join(job.Dir, asGlob(words[0].text)))
		}
	}
	// Only a shell could say which files these are.
	if isComputed {
		job.Patterns = nil
	}
}

// alternatives matches the "@(js|ts)" of an extended glob, or a "+(spec|test)" that means the same in practice.
var alternatives = regexp.MustCompile(`[@+]\([^()]*\)`)

func asGlob(pattern string) string {
	return alternatives.ReplaceAllStringFunc(pattern, func(group string) string {
		return "{" + strings.ReplaceAll(group[len("@("):len(group)-1], "|", ",") + "}"
	})
}

// countValues says how many of the words after a flag belong to it.
func (p *Project) countValues(job *Job, flag string, rest []string) int {
	known := optionsOf[job.Framework]
	// Jest, Vitest and Mocha take no option for a value, unlike "tap --node-arg --no-warnings".
	if end := slices.IndexFunc(rest, func(text string) bool { return strings.HasPrefix(text, "-") }); end >= 0 && !RunsByFile(job.Framework) {
		rest = rest[:end]
	}
	switch {
	case known.listed.Match(flag):
		return len(rest)
	case len(rest) > 0 && (known.valued.Match(flag) || p.isStrayValue(job, rest[0])):
		return 1
	}
	return 0
}

// isStrayValue reports a word that can only be the value of the flag before it, whichever that is.
func (p *Project) isStrayValue(job *Job, text string) bool {
	if !RunsByFile(job.Framework) {
		return text == "true" || text == "false" || strings.Trim(text, "0123456789") == ""
	}
	name := path.Join(job.Dir, text)
	return !strings.HasPrefix(text, "-") && !strings.ContainsAny(text, "*/.$`") && !p.Files.HasDir(name) && !p.Files.Has(name+".js") && !isOutputFolder(text)
}

// Names reports whether one of the job's patterns names a file itself.
func (j Job) Names(file string) bool {
	return slices.ContainsFunc(j.Patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, file) || pattern+".js" == file })
}

// Spans reports whether one of the job's patterns is a folder above a file.
func (j Job) Spans(file string) bool {
	return slices.ContainsFunc(j.Patterns, func(pattern string) bool { return pattern == "." || strings.HasPrefix(file, pattern+"/") })
}
