package javascript

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/install"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The members of package.json that only describe the package, and those that ask for others. All the rest are settings.
const (
	describing config.Names = `version description keywords author contributors maintainers license licenses homepage bugs repository funding
		files engines types typings typesVersions publishConfig`
	asking config.Names = `dependencies devDependencies optionalDependencies peerDependencies peerDependenciesMeta bundle*Dependencies overrides resolutions`
)

// ReadEdit implements language.ManifestReader.
func (Language) ReadEdit(change tree.Change) (language.Edit, bool) {
	if install.IsPatch(change.Path) || change.Path == project.PnpmWorkspace && !reflect.DeepEqual(pnpmPatches(change.Old), pnpmPatches(change.New)) {
		return language.Edit{Dependencies: true, Settings: true}, true
	}
	if change.Old == nil || change.New == nil || config.HasFolder(change.Path, "node_modules") {
		return language.Edit{}, false
	}
	switch name := path.Base(change.Path); {
	case name == project.ManifestName:
		return readJSONEdit(change, manifestEdit)
	case install.NpmLocks.Match(name):
		edit, known := readJSONEdit(change, npmLockEdit)
		edit.Settings = edit.Settings || hasNewSource(change)
		return edit, known
	case install.Locks.Match(name):
		return language.Edit{Dependencies: true, Settings: hasNewSource(change)}, true
	}
	return language.Edit{}, false
}

func pnpmPatches(workspace *tree.File) any {
	var settings object
	if workspace != nil {
		// A file that does not parse lists none, and fails the install.
		_ = yaml.Unmarshal(workspace.Data, &settings)
	}
	return settings["patchedDependencies"]
}

// patching is what a package.json says of patches to its dependencies.
func patching(manifest object) []any {
	scripts := map[string]string{}
	for name, script := range objectAt(manifest, "scripts") {
		scripts[name], _ = script.(string)
	}
	args, runs := install.PatchPackageArgs(scripts)
	return []any{args, runs, objectAt(manifest, "pnpm")["patchedDependencies"]}
}

type object = map[string]any

func readJSONEdit(change tree.Change, compare func(before, after object) language.Edit) (language.Edit, bool) {
	var before, after object
	decodes := func(file *tree.File, into *object) bool {
		return json.Unmarshal(bytes.TrimPrefix(file.Data, []byte("\uFEFF")), into) == nil
	}
	if !decodes(change.Old, &before) || !decodes(change.New, &after) {
		return language.Edit{}, false
	}
	return compare(before, after), true
}

// changedKeys lists the members that two objects do not share.
func changedKeys(before, after object) []string {
	both := object{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	return slices.DeleteFunc(slices.Collect(maps.Keys(both)), func(key string) bool { return reflect.DeepEqual(before[key], after[key]) })
}

func manifestEdit(before, after object) (edit language.Edit) {
	edit.Dependencies = !reflect.DeepEqual(patching(before), patching(after))
	for _, key := range changedKeys(before, after) {
		onlyOverrides := key == "pnpm" && slices.Equal(changedKeys(objectAt(before, key), objectAt(after, key)), []string{"overrides"})
		switch {
		case asking.Match(key) || onlyOverrides:
			edit.Dependencies = true
			edit.Settings = edit.Settings || redirects(before[key], after[key])
		case !describing.Match(key):
			edit.Settings = true
		}
	}
	return edit
}

func objectAt(parent object, key string) object {
	child, _ := parent[key].(object)
	return child
}

// fromRegistry matches a range or a tag, and what names another package of the workspace: "^1.2 || 2.x", "workspace:*", "catalog:".
var fromRegistry = regexp.MustCompile(`^((workspace|catalog):)?([\w\s^~<>=|*+$-][\w\s.^~<>=|*+-]*)?$`)

// redirects reports whether a changed range leads to a folder, an address or a package of another name.
func redirects(before, after any) bool {
	if spec, isRange := after.(string); isRange {
		return !fromRegistry.MatchString(spec) || strings.HasSuffix(spec, ".tgz") || strings.Contains(spec, ".tar")
	}
	old, _ := before.(object)
	now, _ := after.(object)
	return slices.ContainsFunc(changedKeys(old, now), func(key string) bool { return redirects(old[key], now[key]) })
}

func npmLockEdit(before, after object) (edit language.Edit) {
	edit.Dependencies = slices.ContainsFunc(changedKeys(before, after), func(key string) bool { return key != "version" && key != "packages" })
	old, now := objectAt(before, "packages"), objectAt(after, "packages")
	for _, folder := range changedKeys(old, now) {
		at := strings.LastIndex(folder, "node_modules/")
		// The project's own packages are listed by their folders.
		if at < 0 && !slices.ContainsFunc(changedKeys(objectAt(old, folder), objectAt(now, folder)), func(key string) bool { return !describing.Match(key) }) {
			continue
		}
		edit.Dependencies = true
		entry := objectAt(now, folder)
		if address, _ := entry["resolved"].(string); at >= 0 && address != "" && entry["name"] == nil && entry["link"] == nil {
			edit.Settings = edit.Settings || !strings.Contains(address, "/"+folder[at+len("node_modules/"):]+"/-/")
		}
	}
	return edit
}

// source matches where a lock file has a package from: a host, or a protocol such as "file:../a" or "git+ssh://…".
var source = regexp.MustCompile(`(?:resolved"?:? "?|tarball: )(\w+://[^/\s"]+)|["'@ ]((?:git(?:\+\w+)?|file|link|portal|exec|github):[^\s"',}]+)`)

func hasNewSource(change tree.Change) bool {
	sourcesOf := func(file *tree.File) map[string]bool {
		found := map[string]bool{"https://registry.npmjs.org": true, "https://registry.yarnpkg.com": true}
		for _, match := range source.FindAllSubmatch(file.Data, -1) {
			found[string(match[1])+string(match[2])] = true
		}
		return found
	}
	old := sourcesOf(change.Old)
	return slices.ContainsFunc(slices.Collect(maps.Keys(sourcesOf(change.New))), func(from string) bool { return !old[from] })
}
