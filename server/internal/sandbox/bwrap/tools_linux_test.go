package bwrap

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

// newHome makes a home folder under parent, in which ~ stands for that folder, and makes it the user's.
func newHome(t *testing.T, parent string, files sandboxtest.Files) string {
	home, err := os.MkdirTemp(parent, "home")
	must(t, err)
	t.Cleanup(func() { must(t, folder.Remove(home)) })
	spelled := sandboxtest.Files{}
	for name, content := range files {
		spelled[name] = strings.ReplaceAll(content, "~", home)
	}
	_, err = folder.Unpack(t.Context(), home, ".", spelled.Tar(), folder.Self, 1<<20)
	must(t, err)
	t.Setenv("HOME", home)
	return home
}

func withTools(t *testing.T, provider *Provider, tools ...string) (sandbox.Sandbox, sandbox.Snapshot) {
	snapshot, err := provider.Prepare(t.Context(), sandbox.Recipe{Name: "tools", Tools: tools}, nil)
	must(t, err)
	return sandboxtest.Create(t, provider, sandbox.Spec{Snapshots: []sandbox.Snapshot{snapshot}}), snapshot
}

func TestToolsInAHomeFolderRunAndShowNothingBesideThem(t *testing.T) {
	const showsLibrary = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/part\"\n"
	// /tmp is also a sandbox's own folder, so what lies there has to be shown elsewhere.
	for _, parent := range []string{"/var/tmp", "/tmp"} {
		home := newHome(t, parent, sandboxtest.Files{
			".ssh/id": "SECRET", "bin/other": "SECRET", "lib/notes": "SECRET", "bin/loose": "#!/bin/sh\necho loose",

			".pyenv/bin/pyenv": "#!/bin/sh\necho ~/.pyenv/versions/3/bin/$2", ".pyenv/shims/snake": "#!/bin/sh\nexit 9", ".pyenv/version": "SECRET",
			".pyenv/versions/3/bin/snake": showsLibrary, ".pyenv/versions/3/lib/part": "snake\n",

			".cargo/bin/rustup": "#!/bin/sh\necho ~/.rustup/stable/bin/$2", ".cargo/bin/crate": "-> rustup", ".cargo/credentials.toml": "SECRET",
			".rustup/stable/bin/crate": showsLibrary, ".rustup/stable/lib/part": "crate\n", ".rustup/stable/lib/rustlib/x": "",

			".nvm/v22/include/node/x": "", ".nvm/v22/etc/npmrc": "SECRET", ".nvm/v22/bin/engine": "#!/bin/sh\necho engine",
			".nvm/v22/bin/packer": "-> ../lib/node_modules/packer/cli", ".nvm/v22/lib/node_modules/packer/cli": "#!/usr/bin/env engine\n",

			"project/.venv/pyvenv.cfg": "", "project/.venv/pip.conf": "SECRET", "project/held_out": "SECRET",
			"project/.venv/bin/shell": "-> /bin/sh", "project/.venv/bin/tester": "#!~/project/.venv/bin/shell\necho tester",

			".local/bin/linked": "-> ~/opt/x/bin/real", ".local/share/keyrings/login": "SECRET",
			"opt/x/bin/real": showsLibrary, "opt/x/lib/part": "linked\n", "opt/x/conf/settings.xml": "SECRET",
		})
		t.Setenv("PATH", strings.ReplaceAll("~/bin:~/.pyenv/shims:~/.cargo/bin:~/.nvm/v22/bin:~/project/.venv/bin:~/.local/bin:/usr/bin:/bin", "~", home))
		box, snapshot := withTools(t, newProvider(t), "loose", "snake", "crate", "packer", "tester", "linked")
		got := sandboxtest.Output(t, box, `loose; snake; crate; packer; tester; linked; grep -rl SECRET $1 /host 2>/dev/null; true`, home)
		if want := "loose\nsnake\ncrate\nengine\ntester\nlinked\n"; got != want || strings.Contains(snapshot.Toolchain, home) {
			t.Errorf("under %s: got %q, want %q; toolchain %q", parent, got, want, snapshot.Toolchain)
		}
	}
}

func TestAnUpgradedToolGetsANewSnapshot(t *testing.T) {
	home := newHome(t, "", sandboxtest.Files{"bin/tool": "#!/bin/sh\necho tool 1"})
	t.Setenv("PATH", home+"/bin:/usr/bin:/bin")
	provider := newProvider(t)
	_, before := withTools(t, provider, "tool")
	must(t, os.WriteFile(home+"/bin/tool", []byte("#!/bin/sh\necho tool 2"), 0o755))
	must(t, os.Chtimes(home+"/bin/tool", time.Time{}, time.Now().Add(time.Hour)))
	if _, after := withTools(t, provider, "tool"); before.ID == after.ID || after.Toolchain != "tool 2" {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestHiddenFoldersStayHiddenInsideATool(t *testing.T) {
	home := newHome(t, "", sandboxtest.Files{"sdk/bin/tool": "#!/bin/sh\n", "sdk/lib/part": "MARK", "sdk/lib/data/key": "MARK"})
	t.Setenv("PATH", home+"/sdk/bin:/usr/bin:/bin")
	provider := newProvider(t)
	provider.hide = append(provider.hide, home+"/sdk/lib/data")
	box, _ := withTools(t, provider, "tool")
	if got := sandboxtest.Output(t, box, `cd $(dirname $(command -v tool))/.. && grep -rl MARK lib`); got != "lib/part\n" {
		t.Errorf("the sandbox sees %q", got)
	}
}

// TestHostToolchains builds and runs a program with each of this machine's toolchains but Go, which
// the rest of the project's tests use.
func TestHostToolchains(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	for tool, script := range map[string]string{
		"gcc":     `echo 'int puts(); int main() { puts("ran"); }' >a.c && cc -std=c99 a.c && ./a.out`,
		"python3": `python3 -c 'import getpass, multiprocessing, ssl; getpass.getuser(); multiprocessing.Lock(); print("ran")'`,
		"node":    `node -e 'require("os").userInfo(); require("dns").lookup("localhost", e => console.log(e ?? "ran"))'`,
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			needs.Program(t, tool)
			box, _ := withTools(t, provider, tool)
			if got := sandboxtest.Output(t, box, script); got != "ran\n" {
				t.Errorf("got %q", got)
			}
		})
	}
}
