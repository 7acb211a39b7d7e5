package rust

import (
	"bytes"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

type table = map[string]any

func readTOML(data []byte, into any) error {
	return toml.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), into)
}

// ReadEdit implements language.ManifestReader.
func (Language) ReadEdit(change tree.Change) (language.Edit, bool) {
	split := map[string]func(table) table{"Cargo.toml": takeDependencies, "Cargo.lock": takeLocked}[path.Base(change.Path)]
	if split == nil || change.Old == nil || change.New == nil {
		return language.Edit{}, false
	}
	var before, after table
	if readTOML(change.Old.Data, &before) != nil || readTOML(change.New.Data, &after) != nil {
		return language.Edit{}, false
	}
	edit := language.Edit{Dependencies: !reflect.DeepEqual(split(before), split(after))}
	edit.Settings = !reflect.DeepEqual(before, after)
	return edit, true
}

// description lists the keys of a package that have no say in how it is built.
const description = "version authors description documentation readme homepage repository license license-file keywords categories"

// takeDependencies returns what a manifest asks for, and leaves only its settings in it.
func takeDependencies(manifest table) table {
	taken := table{}
	for key, value := range manifest {
		section, _ := value.(table)
		switch {
		case key == "package":
			for name := range strings.FieldsSeq(description) {
				delete(section, name)
			}
		case key == "patch" || key == "replace":
			taken[key] = section
		case strings.HasSuffix(key, "dependencies"):
			taken[key] = takeRequirements(section)
		case section != nil:
			// A workspace's and a platform's own dependencies lie deeper.
			if deeper := takeDependencies(section); len(deeper) > 0 {
				taken[key] = deeper
			}
		}
		if section != nil && len(section) == 0 {
			delete(manifest, key)
		}
	}
	return taken
}

// takeRequirements leaves those that do not come from the usual registry, since their source is a setting.
func takeRequirements(dependencies table) table {
	taken := table{}
	for name, value := range dependencies {
		details, _ := value.(table)
		if details["path"] != nil {
			// It follows the project's own version.
			delete(details, "version")
		}
		taken[name] = value
		if details["path"] == nil && details["git"] == nil && details["registry"] == nil && details["registry-index"] == nil {
			delete(dependencies, name)
		}
	}
	return taken
}

// takeLocked empties a lock file, and returns its packages less the project's own.
func takeLocked(lock table) table {
	packages, _ := lock["package"].([]any)
	clear(lock)
	return table{"package": slices.DeleteFunc(packages, func(locked any) bool {
		details, _ := locked.(table)
		return details["source"] == nil
	})}
}

// manifest is what the runner reads of a Cargo.toml itself.
type manifest struct {
	Package                   struct{ Name string }
	Lib                       manifestTarget
	Bin, Test, Bench, Example []manifestTarget
}

type manifestTarget struct {
	Name    string
	Harness *bool
}

// readManifest gives what it can of a file that does not parse, which Cargo then reports.
func readManifest(files *tree.Tree, name string) (m manifest) {
	file, _ := files.File(name)
	_ = readTOML(file.Data, &m)
	return m
}

// hasOwnMain reports whether a target says harness = false.
func (m manifest) hasOwnMain(target cargoTarget) bool {
	listed, found := map[string][]manifestTarget{"bin": m.Bin, "test": m.Test, "bench": m.Bench, "example": m.Example}[strings.Join(target.Kind, ",")]
	if !found {
		listed = []manifestTarget{{Name: target.Name, Harness: m.Lib.Harness}}
	}
	return slices.ContainsFunc(listed, func(t manifestTarget) bool { return t.Name == target.Name && t.Harness != nil && !*t.Harness })
}
