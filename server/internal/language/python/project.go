package python

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// project.py writes what installing the project would, less its code. That is a snapshot apart from the
// dependencies, so that a new version fetches nothing.
const (
	projectDir = sandbox.SnapshotDir + "/python-project"
	// editedDir stands before it, for a tree in which the files that it was made from are others.
	editedDir = language.BuildDir + "/project"
)

// projectFiles gives the manifests, the lists of requirements, and the source near the top that may state the version.
func (r *Runner) projectFiles(files *tree.Tree) *tree.Tree {
	folders := r.projectFolders()
	hasManifest := slices.ContainsFunc(manifests, files.Has)
	return files.Filter(func(name string) bool {
		if describesProject(name, folders) {
			return true
		}
		if !hasManifest || path.Ext(name) != ".py" || strings.Count(name, "/") > 2 || strings.HasPrefix(name, "doc") || r.Config.Class(name) != config.Source {
			return false
		}
		source := "\n" + stage.Text(files, name)
		return slices.ContainsFunc([]string{"\n__version__", "\nVERSION", "\nversion"}, func(start string) bool { return strings.Contains(source, start) })
	})
}

func (r *Runner) writeProject(inputs *tree.Tree, into string) []string {
	asked, _ := json.Marshal(map[string]any{
		"into": into, "folders": r.projectFolders(), "files": inputs.Paths(),
		"roots": r.roots, "finds_roots": len(config.SettingsOf[settings](r.Config).Path) == 0,
	})
	return []string{snapshotDir + "/venv/bin/python", "-EB", scriptsDir + "/project.py", string(asked)}
}

// projectRecipes is empty for a project with no manifest.
func (r *Runner) projectRecipes() []sandbox.Recipe {
	inputs := r.projectFiles(r.Base)
	if !slices.ContainsFunc(inputs.Paths(), func(name string) bool { return slices.Contains(manifests, path.Base(name)) }) {
		return nil
	}
	return []sandbox.Recipe{{
		Name: path.Base(projectDir), Doing: "reading the project's version and entry points", Tools: r.Tools, Image: r.Config.Image,
		Inputs: inputs, Key: inputs.Digest(), Steps: []sandbox.Command{{Args: r.writeProject(inputs, projectDir)}},
	}}
}

// rewriteProject gives the command that fills editedDir, if a tree needs it.
func (r *Runner) rewriteProject(files *tree.Tree) [][]string {
	if inputs := r.projectFiles(files); inputs.Digest() != r.projectFiles(r.Base).Digest() {
		return [][]string{r.writeProject(inputs, editedDir)}
	}
	return nil
}

// Furnish also adds the version file that setuptools-scm and hatch-vcs would make from git.
func (r *Runner) Furnish(ctx context.Context, box language.Box) error {
	if slices.ContainsFunc(manifests, func(name string) bool { return holds(r.Base, name, "write_to", "version_file", "version-file") }) {
		generated, err := language.GetFromSnapshot(ctx, box, projectDir+"/generated", func(name string) bool { return !r.Base.Has(name) })
		if err != nil {
			return err
		}
		if err := language.Put(ctx, box, sandbox.WorkDir, generated); err != nil {
			return err
		}
	}
	return r.Preparation.Furnish(ctx, box)
}
