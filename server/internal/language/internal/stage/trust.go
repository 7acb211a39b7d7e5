package stage

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// fetchers download what a lock file names, and run nothing of it while install scripts are off.
var fetchers = []string{"npm ci", "npm install", "yarn install", "pnpm install", "cargo fetch", "cargo vendor", "mkdir"}

func isOneOf(commands, words []string) bool {
	return slices.Contains(commands, words[0]) || slices.Contains(commands, strings.Join(words[:min(len(words), 2)], " "))
}

// onlyFetches reports whether the commands are a runner's own, and nothing in the repository can make
// them run its code or send the user's passwords elsewhere. Only then may they have those passwords.
func (p Preparation) onlyFetches() bool {
	if len(p.Config.Prepare) > 0 || p.Config.InstallScripts || slices.ContainsFunc(p.Config.Env, fetcherVariable.MatchString) {
		return false
	}
	for _, command := range p.Commands {
		if slices.ContainsFunc(projectfile.Commands(command), func(c projectfile.Command) bool { return !isOneOf(fetchers, c.Words) }) {
			return false
		}
	}
	return !slices.ContainsFunc(p.Base.Paths(), p.steersFetching)
}

var (
	fetcherVariable = regexp.MustCompile(`(?i)^(npm_config_|yarn_|pnpm_|corepack_|cargo_(regis|http|net|home|source))`)
	// A package from git is built on the spot, under settings of its own: "git+https://…" or "github:a/b".
	gitPackage = regexp.MustCompile(`git(\+\w+)?://|git@|"(github|gitlab|bitbucket|gist):|codeload\.github\.com|\.git#`)
	// In package.json, "a/b#v1" and a forge's address mean the same.
	gitShorthand = regexp.MustCompile(`^[\w-][\w.-]*/[\w.-]+(#.*)?$|^https?://(www\.)?(github|gitlab|bitbucket)`)
	// npm sends a token only to the host that it was given for, so a project may choose its registries.
	harmlessSetting = regexp.MustCompile(`^(registry|@[\w.-]+:registry|always-auth|save[\w-]*|engine-strict|legacy-peer-deps|strict-peer-dep\w+|` +
		`auto-install-peers|package-lock|lockfile[\w-]*|[\w-]*hoist[\w-]*|node-linker|[\w-]*workspace[\w-]*|resolution-mode|dedupe[\w-]*|` +
		`fund|audit[\w-]*|loglevel|progress|update-notifier|access|provenance|message|[\w-]*tag[\w-]*|prefer-[\w-]+|shell-emulator|` +
		`nodeLinker|nmHoistingLimits|enableTelemetry|enableGlobalCache|compressionLevel|defaultSemverRangePrefix)\s*[=:][^$]*$`)
	// Such as "//npm.example.com/:_authToken=${NPM_TOKEN}".
	loginSetting = regexp.MustCompile(`(?m)^[ \t]*//[^\r\n]*`)
)

func (p Preparation) steersFetching(name string) bool {
	switch base := path.Base(name); base {
	case ".npmrc", ".yarnrc", ".yarnrc.yml":
		file, _ := p.Base.File(name)
		return file.Mode == tree.Symlink || hasOtherSettings(loginSetting.ReplaceAllString(string(file.Data), ""))
	case "package.json":
		return namesGitPackage(p.Base, name)
	case "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml":
		return gitPackage.MatchString(Text(p.Base, name))
	case "pnpm-workspace.yaml":
		return pnpmSettings.MatchString(Text(p.Base, name))
	default:
		return strings.Contains(base, "pnpmfile") || base == ".corepack.env" || path.Base(path.Dir(name)) == ".cargo" || base == ".cargo"
	}
}

var pnpmSettings = regexp.MustCompile(`(?i)\$\{|pnpmfile|proxy|configDependencies|strictSsl|\bca(file)?\b|\bgit\b`)

func hasOtherSettings(settings string) bool {
	for line := range strings.FieldsFuncSeq(settings, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' && line[0] != ';' && !harmlessSetting.MatchString(strings.Replace(line, "[]", "", 1)) {
			return true
		}
	}
	return false
}

func namesGitPackage(base *tree.Tree, name string) bool {
	var manifest struct {
		Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
		PackageManager                                                        string
	}
	// What is not a string, or not JSON, the package manager refuses too.
	_ = json.Unmarshal([]byte(strings.TrimPrefix(Text(base, name), "\uFEFF")), &manifest)
	for _, group := range []map[string]string{manifest.Dependencies, manifest.DevDependencies, manifest.OptionalDependencies, manifest.PeerDependencies} {
		for _, version := range group {
			if gitPackage.MatchString(`"`+version) || gitShorthand.MatchString(version) {
				return true
			}
		}
	}
	return strings.Contains(manifest.PackageManager, ":")
}

// withoutLogins drops a project's own logins to registries, which could read the user's tokens from
// their variables and name any host. The user's own settings have the real ones.
func withoutLogins(base *tree.Tree) (*tree.Tree, error) {
	cleaned := map[string]tree.File{}
	for _, name := range base.Paths() {
		if path.Base(name) == ".npmrc" {
			cleaned[name] = tree.File{Data: []byte(loginSetting.ReplaceAllString(Text(base, name), ""))}
		}
	}
	return base.With(cleaned)
}
