package python

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// assignsVersion matches `__version__ = "1.2"`, and setup's own argument.
var assignsVersion = regexp.MustCompile(`(?m)^((?:__version__|VERSION|[ \t]*version)\b[^=\n]*=\s*["'])(\d[\w.+!-]*)(["'])`)

// version is the project's own, from its metadata or else its source.
func (r *Runner) version(files *tree.Tree) string {
	if !slices.ContainsFunc(manifests, files.Has) {
		return ""
	}
	project := []byte(stage.Text(files, "pyproject.toml"))
	declared := slices.Concat(projectfile.TOMLWords(project, "project.version"), projectfile.TOMLWords(project, "tool.poetry.version"),
		projectfile.INIWords([]byte(stage.Text(files, "setup.cfg")), "metadata", "version"))
	if len(declared) == 1 && !strings.Contains(declared[0], ":") {
		return declared[0]
	}
	for _, name := range slices.Concat([]string{"setup.py"}, files.Paths()) {
		if path.Ext(name) != ".py" || strings.Count(name, "/") > 2 || strings.HasPrefix(name, "doc") || name != "setup.py" && r.Config.Class(name) != config.Source {
			continue
		}
		for _, match := range assignsVersion.FindAllStringSubmatch(stage.Text(files, name), -1) {
			if name == "setup.py" || match[1] == strings.TrimSpace(match[1]) {
				return match[2]
			}
		}
	}
	return ""
}

// bumpedDir holds the project's metadata for a tree whose version is not that of the snapshot.
const bumpedDir = language.BuildDir + "/project"

// versionBump gives the command that writes it, if one is needed.
func (r *Runner) versionBump(files *tree.Tree) [][]string {
	old, now := r.version(r.Base), r.version(files)
	if old == now || old == "" || now == "" {
		return nil
	}
	const script = `for info in ` + snapshotDir + `/project/*-"$0".dist-info; do
	[ -d "$info" ] || continue
	copy=` + bumpedDir + `/${info##*/}
	mkdir -p "$copy" && cat "$info/entry_points.txt" >"$copy/entry_points.txt" || exit
	awk -v version="$1" '/^Version: /{ $2 = version } 1' "$info/METADATA" >"$copy/METADATA" || exit
done`
	return [][]string{{"sh", "-c", script, old, now}}
}

// setupVersionFile matches `"write_to": "shop/_version.py"` in setup.py.
var setupVersionFile = regexp.MustCompile(`\b(?:write_to|version_file)["']?\s*[=:]\s*["']([\w./-]+\.py)["']`)

// Furnish also writes the version file that setuptools-scm and hatch-vcs would make from git.
func (r *Runner) Furnish(ctx context.Context, box language.Box) error {
	const content = "__version__ = version = '9999'\n__version_tuple__ = version_tuple = (9999,)\n__commit_id__ = commit_id = None\n"
	var names []string
	for _, key := range []string{"setuptools_scm.write_to", "setuptools_scm.version_file", "hatch.build.hooks.vcs.version-file", "pdm.version.write_to"} {
		names = append(names, projectfile.TOMLWords([]byte(stage.Text(r.Base, "pyproject.toml")), "tool."+key)...)
	}
	if match := setupVersionFile.FindStringSubmatch(stage.Text(r.Base, "setup.py")); match != nil {
		names = append(names, match[1])
	}
	if len(names) > 0 && path.Ext(names[0]) == ".py" && !r.Base.Has(names[0]) && tree.CheckPath(names[0]) == nil {
		if err := stage.Write(ctx, box, sandbox.WorkDir, map[string]string{names[0]: content}); err != nil {
			return err
		}
	}
	return r.Preparation.Furnish(ctx, box)
}
