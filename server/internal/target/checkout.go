package target

import (
	"bytes"
	"context"
	_ "embed"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed checkout.sh
var checkoutScript string

// objectsRecipe has git read the pinned base once, so that each sandbox only adds what its tree changes.
func (t *Target) objectsRecipe() sandbox.Recipe {
	return sandbox.Recipe{
		Name: "git", Doing: "Making a repository of the files", Image: t.Config.Image,
		Inputs: t.pinned, Key: t.pinned.Digest(), Lineage: "git",
		Steps: []sandbox.Command{checkoutCommand("store_objects")},
	}
}

func checkoutCommand(args ...string) sandbox.Command {
	return sandbox.Command{
		Args: append([]string{"sh", "-c", `eval "$PATCHLANE_CHECKOUT"`, "git"}, args...),
		Env:  []string{"PATCHLANE_CHECKOUT=" + checkoutScript},
	}
}

// checkOut makes the workspace a repository whose one commit is its tree, as tests that call git
// expect. A sandbox with no git stays as it is.
func (w *Workspace) checkOut(ctx context.Context) error {
	var changed []string
	for _, change := range tree.Compare(w.lab.pinned, w.files) {
		changed = append(changed, change.Path)
	}
	steps := []string{"commit_tree"}
	if slices.ContainsFunc(w.files.Paths(), w.asksForCRLF) {
		steps = append(steps, "list_crlf")
	}
	listed, err := w.git(ctx, changed, steps...)
	// Such as "i/lf    w/lf    attr/text eol=crlf \trun.bat".
	for record := range strings.SplitSeq(listed, "\x00") {
		if facts, name, _ := strings.Cut(record, "\t"); strings.Contains(facts, "w/lf") && !strings.Contains(facts, "attr/-text") {
			w.crlf[name], w.rewritten[name] = true, true
		}
	}
	if err != nil || len(w.crlf) == 0 {
		return err
	}
	if err := w.restore(ctx); err != nil {
		return err
	}
	_, err = w.git(ctx, slices.Collect(maps.Keys(w.crlf)), "update_index")
	return err
}

func (w *Workspace) git(ctx context.Context, paths []string, steps ...string) (string, error) {
	command := checkoutCommand(steps...)
	for _, name := range paths {
		command.Stdin = append(command.Stdin, name+"\x00"...)
	}
	result, err := w.Sandbox().Exec(ctx, command)
	return string(result.Stdout), err
}

func (w *Workspace) asksForCRLF(name string) bool {
	if path.Base(name) != ".gitattributes" {
		return false
	}
	file, _ := w.files.File(name)
	return bytes.Contains(file.Data, []byte("eol=crlf"))
}

// withLineEnding rewrites the files that a commit stores with line feeds, and a checkout does not.
func (w *Workspace) withLineEnding(files *tree.Tree, ending string) (*tree.Tree, error) {
	if len(w.crlf) == 0 {
		return files, nil
	}
	converted := map[string]tree.File{}
	for name := range w.crlf {
		if file, ok := files.File(name); ok && file.Mode != tree.Symlink {
			file.Data = bytes.ReplaceAll(bytes.ReplaceAll(file.Data, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte(ending))
			converted[name] = file
		}
	}
	return files.With(converted)
}
