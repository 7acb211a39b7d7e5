package python

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// manifest is what a file asks for and what it sets, each by a key that says where.
type manifest struct{ dependencies, settings map[string]string }

// ReadEdit implements language.ManifestReader.
func (Language) ReadEdit(change tree.Change) (language.Edit, bool) {
	var sides [2]manifest
	for i, file := range []*tree.File{change.Old, change.New} {
		sides[i] = manifest{map[string]string{}, map[string]string{}}
		if file != nil && (file.Mode == tree.Symlink || !sides[i].read(change.Path, withoutMark(file.Data))) {
			return language.Edit{}, false
		}
	}
	return language.Edit{
		Dependencies: !maps.Equal(sides[0].dependencies, sides[1].dependencies),
		// That a file is there at all can decide which settings pytest reads.
		Settings: !maps.Equal(sides[0].settings, sides[1].settings) || (change.Old == nil || change.New == nil) && conventions.RunnerFiles.Match(path.Base(change.Path)),
	}, true
}

func withoutMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

func (m manifest) read(name string, data []byte) bool {
	var document map[string]any
	switch file := path.Base(name); {
	case file == "pyproject.toml" || file == "Pipfile":
		err := toml.Unmarshal(data, &document)
		m.sort("", document)
		return err == nil
	case config.Names("uv.lock poetry.lock pdm.lock pylock.toml").Match(file):
		err := toml.Unmarshal(data, &document)
		m.readLock(document)
		return err == nil
	case file == "Pipfile.lock":
		err := json.Unmarshal(data, &document)
		m.sort("", map[string]any{"packages": document["default"], "dev-packages": document["develop"]})
		return err == nil
	case file == "setup.cfg" || file == "tox.ini":
		return m.readINI(data)
	case file == "setup.py":
		// It is a program, so any edit but a new version may do anything.
		program := string(ownVersion.ReplaceAll(data, []byte("$1")))
		m.settings[""], m.dependencies[""] = program, program
		return true
	case isRequirementsList(name) && bytes.IndexByte(data, 0) < 0:
		m.require("", string(data))
		return true
	}
	return false
}

// Keys are written with slashes.
var (
	descriptions = []string{
		"{project,tool/poetry,metadata}/{version,description,long_description*,readme,license*,author*,maintainer*,keywords,classifiers}",
		"{project,tool/poetry,metadata}/{url,urls,project_urls,homepage,repository,documentation}",
		"tool/{bumpversion,bumpver,commitizen,tbump}/{current_version,version}", "bumpversion/current_version",
	}
	requirements = []string{
		"project/{dependencies,optional-dependencies}", "dependency-groups", "build-system/requires", "tool/{poetry,pdm,uv}/{dependencies,dev-dependencies}",
		"tool/poetry/group/*/dependencies", "tool/hatch/envs/*/{dependencies,extra-dependencies}",
		"options/{install_requires,tests_require}", "options.extras_require", "testenv/deps", "{packages,dev-packages}",
	}
)

// sort files each value of a document as a description, a requirement or a setting.
func (m manifest) sort(key string, value any) {
	table, isTable := value.(map[string]any)
	switch {
	case config.Matches(descriptions, key):
	case isTable && (len(table) > 0 || key == ""):
		for name, inner := range table {
			m.sort(strings.TrimPrefix(key+"/"+name, "/"), inner)
		}
	case !config.Matches(requirements, key):
		m.settings[key] = fmt.Sprintf("%#v", value)
	case config.Names("git url path file source index").Match(path.Base(key)) && value != "pypi":
		m.dependencies[key], m.settings[key] = fmt.Sprint(value), fmt.Sprint(value)
	default:
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for _, item := range items {
			m.require(key, fmt.Sprint(item))
		}
	}
}

var (
	// requirementRemark matches what says nothing of the package: a comment, a hash, a line's continuation.
	requirementRemark = regexp.MustCompile(`(^|\s)(#.*|--hash[= ]\S+|\\$)`)
	// elsewhere matches a requirement that names its own source, or an option that names an index.
	elsewhere = regexp.MustCompile(`^(-[efi]|--(editable|find|index|extra|trusted)|[./])|://|@`)
)

// require adds the lines of a requirements file.
func (m manifest) require(key, list string) {
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(requirementRemark.ReplaceAllString(strings.TrimSpace(line), ""))
		if line != "" {
			m.dependencies[key+" "+line] = ""
		}
		if elsewhere.MatchString(line) {
			m.settings[key+" "+line] = ""
		}
	}
}

func (m manifest) readLock(document map[string]any) {
	packages, _ := document["package"].([]any)
	more, _ := document["packages"].([]any)
	for _, entry := range slices.Concat(packages, more) {
		pkg, _ := entry.(map[string]any)
		source, _ := pkg["source"].(map[string]any)
		// uv lists the project and its workspace among the packages.
		if source["editable"] != nil || source["virtual"] != nil || pkg["directory"] != nil {
			continue
		}
		m.dependencies[fmt.Sprint(pkg["name"], " ", pkg["version"], " ", source, pkg["revision"])] = ""
		for _, origin := range []any{source["git"], source["url"], source["path"], pkg["git"], pkg["vcs"], pkg["url"]} {
			if origin != nil && source["type"] != "legacy" {
				m.settings[fmt.Sprint(pkg["name"], " ", origin)] = ""
			}
		}
	}
}

func (m manifest) readINI(data []byte) bool {
	sections, err := projectfile.INI(data)
	for section, values := range sections {
		// An empty section can matter: pytest takes its settings from the first file that has one for it.
		m.sort(section+"/[]", "")
		for key, value := range values {
			m.sort(section+"/"+key, value)
		}
	}
	return err == nil
}

// ownVersion matches a line such as `version="1.2",` up to its number, in the first group, and then that number.
var ownVersion = regexp.MustCompile(`(?m)^([ \t]*(?:__version__|VERSION|version)[ \t]*=[ \t]*["'])\d[\w.+!-]*`)
