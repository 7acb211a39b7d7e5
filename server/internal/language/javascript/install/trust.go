package install

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

var (
	// Such as "npm_config_proxy".
	fetcherVariable = regexp.MustCompile(`(?i)^(npm_config_|yarn_|pnpm_|corepack_)`)
	// A package from git is built on the spot, under settings of its own: "git+https://…" or "github:a/b".
	// Yarn's "exec:" runs a script for the same end.
	builtOnTheSpot = regexp.MustCompile(`git(\+\w+)?://|git@|["@](github|gitlab|bitbucket|gist|exec):|codeload\.github\.com|\.git#`)
	// In package.json, "a/b#v1" and a forge's address mean the same.
	gitShorthand = regexp.MustCompile(`^[\w-][\w.-]*/[\w.-]+(#.*)?$|^https?://(www\.)?(github|gitlab|bitbucket)`)
	// npm sends a token only to the host that it was given for, so a project may choose its registries.
	harmlessSetting = regexp.MustCompile(`^(registry|@[\w.-]+:registry|always-auth|save[\w-]*|engine-strict|legacy-peer-deps|strict-peer-dep\w+|` +
		`auto-install-peers|package-lock|lockfile[\w-]*|[\w-]*hoist[\w-]*|node-linker|[\w-]*workspace[\w-]*|resolution-mode|dedupe[\w-]*|` +
		`fund|audit[\w-]*|loglevel|progress|update-notifier|access|provenance|message|[\w-]*tag[\w-]*|prefer-[\w-]+|shell-emulator|` +
		`ignore-scripts|enable-pre-post-scripts|allow-same-version|min(imum)?-release-age)\s*[=:][^$]*$`)
	// Such as "//npm.example.com/:_authToken=${NPM_TOKEN}".
	loginSetting = regexp.MustCompile(`(?m)^[ \t]*//[^\r\n]*`)
	// The settings of pnpm-workspace.yaml that run code, read a variable or choose whom to trust: "pnpmfile: a.cjs".
	pnpmSettings = regexp.MustCompile(`(?i)\$\{|pnpmfile|proxy|configDependencies|strictSsl|\bca(file)?\b|\bgit\b`)
)

// Of Yarn Berry's settings, these decide only which packages there are and where they lie. Those that
// name a server are kept too, and cost the passwords. All others are dropped, plugins among them.
const (
	berryLayout  config.Names = "nm* packageExtensions compressionLevel checksumBehavior catalog catalogs enableTransparentWorkspaces supportedArchitectures"
	berryServers config.Names = "npmScopes npmRegistries npmRegistryServer npmAuth* npmAlwaysAuth unsafeHttpWhitelist"
)

// onlyFetches reports whether nothing in the repository can make a package manager run its code or
// send the user's passwords elsewhere. Only then may it have those passwords.
func onlyFetches(inputs *tree.Tree, cfg *config.Config) bool {
	return !cfg.InstallScripts && !slices.ContainsFunc(cfg.Env, fetcherVariable.MatchString) &&
		!slices.ContainsFunc(inputs.Paths(), func(name string) bool { return steersFetching(inputs, name) })
}

func steersFetching(inputs *tree.Tree, name string) bool {
	switch base := path.Base(name); {
	case base == ".npmrc" || base == ".yarnrc":
		return hasOtherSettings(string(project.Content(inputs, name)))
	case base == ".yarnrc.yml":
		settings := berrySettings(inputs, name)
		namesServer := slices.ContainsFunc(slices.Collect(maps.Keys(settings)), berryServers.Match)
		return namesServer || strings.Contains(string(project.Content(inputs, name)), "${") || builtOnTheSpot.Match(project.Content(inputs, name))
	case base == project.ManifestName:
		return namesGitPackage(project.Content(inputs, name))
	case Locks.Match(base):
		return builtOnTheSpot.Match(project.Content(inputs, name))
	case base == project.PnpmWorkspace:
		return pnpmSettings.Match(project.Content(inputs, name))
	default:
		return strings.Contains(base, "pnpmfile")
	}
}

func hasOtherSettings(settings string) bool {
	for line := range strings.FieldsFuncSeq(settings, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' && line[0] != ';' && !harmlessSetting.MatchString(strings.Replace(line, "[]", "", 1)) {
			return true
		}
	}
	return false
}

func namesGitPackage(manifest []byte) bool {
	var groups struct {
		Dependencies, DevDependencies, OptionalDependencies, PeerDependencies, Overrides, Resolutions any
		Pnpm                                                                                          struct{ Overrides, PackageExtensions, ConfigDependencies any }
	}
	// What is not JSON, the package manager refuses too.
	_ = json.Unmarshal(manifest, &groups)
	return groups.Pnpm.ConfigDependencies != nil || holdsGitRange([]any{
		groups.Dependencies, groups.DevDependencies, groups.OptionalDependencies, groups.PeerDependencies,
		groups.Overrides, groups.Resolutions, groups.Pnpm.Overrides, groups.Pnpm.PackageExtensions,
	})
}

func holdsGitRange(value any) bool {
	switch value := value.(type) {
	case string:
		return builtOnTheSpot.MatchString(`"`+value) || gitShorthand.MatchString(value)
	case map[string]any:
		return holdsGitRange(slices.Collect(maps.Values(value)))
	case []any:
		return slices.ContainsFunc(value, holdsGitRange)
	}
	return false
}

func berrySettings(files *tree.Tree, name string) map[string]any {
	settings := map[string]any{}
	// A file that does not parse has no setting to keep.
	_ = yaml.Unmarshal(project.Content(files, name), &settings)
	maps.DeleteFunc(settings, func(key string, _ any) bool { return !berryLayout.Match(key) && !berryServers.Match(key) })
	return settings
}

// cleaned drops what a package manager would run, and a project's own logins to registries, which
// could read the user's tokens from their variables and name any host. The user's own settings have the real ones.
func cleaned(base *tree.Tree) (*tree.Tree, error) {
	files := map[string]tree.File{}
	for _, name := range base.Paths() {
		target, _ := base.Resolve(name)
		switch path.Base(name) {
		case ".npmrc":
			files[name] = tree.File{Data: loginSetting.ReplaceAll(project.Content(base, target), nil)}
		case ".yarnrc":
			files[name] = tree.File{Data: classicExtras.ReplaceAll(project.Content(base, target), nil)}
		case ".yarnrc.yml":
			settings, err := yaml.Marshal(berrySettings(base, target))
			if err != nil {
				return nil, err
			}
			files[name] = tree.File{Data: settings}
		case ".env.yarn":
			files[name] = tree.File{}
		}
	}
	return base.With(files)
}

// classicExtras matches the lines of .yarnrc that pin Yarn itself or only concern its output.
var classicExtras = regexp.MustCompile(`(?m)^"?(yarn-path|lastUpdateCheck|disable-self-update-check|save-prefix|version-[\w-]+|network-timeout)\b.*`)
