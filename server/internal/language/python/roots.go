package python

import (
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

var manifests = []string{"pyproject.toml", "setup.py", "setup.cfg"}

// importRoots finds what an editable install would put on the path, for the project and for those
// nested in it. djangoScript may be empty.
func importRoots(base *tree.Tree, djangoScript string) []string {
	roots := []string{"."}
	add := func(dir string) {
		if !slices.Contains(roots, dir) && base.HasDir(dir) && !base.Has(dir+"/__init__.py") {
			roots = append(roots, dir)
		}
	}
	for _, name := range base.Paths() {
		dir := path.Dir(name)
		if !slices.Contains(manifests, path.Base(name)) || strings.Count(name, "/") > 2 || base.Has(dir+"/__init__.py") ||
			slices.ContainsFunc([]string{"test", "example", "doc", "bench", "."}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		for _, folder := range sourceFolders(path.Base(name), []byte(stage.Text(base, name))) {
			add(path.Join(dir, folder))
		}
		add(path.Join(dir, "src"))
		add(dir)
	}
	add("src")
	add(path.Dir(djangoScript))
	// What a project declares comes before its top folder, whose tests and scripts may share a name with it.
	return append(roots[1:], ".")
}

// sourceFolders returns the folders in which a manifest says that its packages lie. Those of setup.py
// are for project.py to find.
func sourceFolders(manifest string, data []byte) (folders []string) {
	switch manifest {
	case "setup.cfg":
		if words := projectfile.INIWords(data, "options", "package_dir"); len(words) > 0 && strings.HasPrefix(words[0], "=") {
			folders = strings.Fields(strings.Join(words, " ")[1:])
		}
		folders = append(folders[:min(len(folders), 1)], projectfile.INIWords(data, "options.packages.find", "where")...)
	case "pyproject.toml":
		for _, key := range []string{
			"setuptools.package-dir.", "setuptools.packages.find.where", "maturin.python-source", "uv.build-backend.module-root",
			"pdm.build.package-dir", "hatch.build.sources", "hatch.build.targets.wheel.sources",
		} {
			folders = append(folders, projectfile.TOMLWords(data, "tool."+key)...)
		}
		for _, pkg := range projectfile.TOMLWords(data, "tool.hatch.build.targets.wheel.packages") {
			folders = append(folders, path.Dir(pkg))
		}
		var project struct {
			Tool struct {
				Poetry struct{ Packages []struct{ From string } }
			}
		}
		// The installer reports a file that does not parse.
		_ = toml.Unmarshal(withoutMark(data), &project)
		for _, pkg := range project.Tool.Poetry.Packages {
			folders = append(folders, pkg.From)
		}
	}
	return folders
}
