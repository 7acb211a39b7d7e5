package source_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestWhatAWorkingChangeHolds(t *testing.T) {
	t.Parallel()
	const (
		start  = "git init -q -b main; put a; put sub/b; save one;"
		branch = "git checkout -q -b fix; put c; save two;"
		clone  = "git init -q -b stable up; cd up; put a; save one; cd ..; git clone -q up down; cd down;"
	)
	for name, c := range map[string]struct{ script, dir, base, against, changed string }{
		"on the default branch":   {start + "put c; save two; put a new; put d; git add d; put e; rm sub/b", "", "", "HEAD", "a d e sub/b"},
		"on a branch":             {start + branch + "git checkout -q main; put later; save three; git checkout -q fix; put d", "", "", "main", "c d"},
		"with a detached HEAD":    {start + branch + "git checkout -q --detach", "", "", "main", "c"},
		"on a branch of a branch": {start + branch + "git checkout -q -b more; put d; save three", "", "fix", "fix", "d"},
		"in a folder":             {start + branch + "put sub/d", "/sub", "", "main", "d"},
		"with the remote's default ahead": {
			clone + "(cd ../up; put theirs; save two); git fetch -q; git checkout -q -b fix origin/stable; put c", "/down", "", "stable", "c",
		},
		"with the local default ahead": {clone + "put unpushed; save two;" + branch, "/down", "", "stable", "c"},
		"with no known default":        {"git init -q -b work; put a; save one; put b", "", "", "HEAD", "b"},
		"with converted line endings": {
			`git init -q -b main; put a 'x\n'; put kept 'x\r\n'; save one; git config core.autocrlf yes; rm a; git checkout -q a; put b`, "", "", "HEAD", "b",
		},
		"with an attribute for them": {
			`git init -q -b main; put .gitattributes 'a text eol=crlf'; put a 'x\n'; put b 'x\n'; save one; rm a; git checkout -q a; put b 'x\r\n'`, "", "", "HEAD", "b",
		},
		"with modes ignored":   {start + "git config core.fileMode false; chmod +x a; put c", "", "", "HEAD", "c"},
		"in a sparse checkout": {start + "git sparse-checkout set other; put a new", "", "", "HEAD", "a"},
	} {
		s := source.Source{Path: folder(t, c.script) + c.dir}
		change, err := s.WorkingChange(t.Context(), c.base)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		s.Ref = change.Parent
		var changed []string
		for _, file := range tree.Compare(pin(t, s).Tree, change.Head) {
			changed = append(changed, file.Path)
		}
		if got := strings.Join(changed, " "); got != c.changed || change.ParentName != c.against {
			t.Errorf("%s: %q changed against %s, want %q against %s", name, got, change.ParentName, c.changed, c.against)
		}
	}
}

func TestAWorkingTreeWithNothingToCompareItWith(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"put a":              "not in a git repository",
		"git init -q; put a": "has no commit",
		"git init -q -b main; put a; save one; git checkout -q --orphan other; save two": "--base",
	} {
		if _, err := (source.Source{Path: folder(t, script)}).WorkingChange(t.Context(), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", script, err, want)
		}
	}
}
