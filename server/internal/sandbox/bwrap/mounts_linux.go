package bwrap

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/toolchain"
)

// mounts is a sandbox's view of the host, as arguments of bubblewrap.
type mounts struct {
	tools     []*toolchain.View
	etc       []string
	snapshots []string
	// extra comes last, and so covers the rest.
	extra []string
	// args and env are worked out from the above by plan.
	args, env []string
}

// systemMounts returns what every sandbox sees.
func systemMounts() []string {
	var args []string
	for _, dir := range toolchain.SystemDirs {
		if target, err := os.Readlink(dir); err == nil && strings.HasPrefix(strings.TrimPrefix(target, "/"), "usr/") {
			args = append(args, "--symlink", target, dir)
		} else if isDir(dir) && !toolchain.Within("/etc", dir) {
			args = append(args, place("--ro-bind", dir, dir)...)
		}
	}
	return args
}

// place makes the folder above a mount itself, since bubblewrap would close it to all but its own user.
func place(option, source, inside string) []string {
	if dir := filepath.Dir(inside); dir != "/" {
		return []string{"--dir", dir, option, source, inside}
	}
	return []string{option, source, inside}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// guestPath returns where a tool's file appears. It keeps its host path, which programs have built
// in, unless that lies in a folder that commands can write.
func guestPath(host string) string {
	for _, taken := range []string{sandbox.WorkDir, sandbox.ScratchDir, sandbox.TempDir, sandbox.SnapshotDir, "/dev"} {
		if toolchain.Within(taken, host) {
			return "/host" + host
		}
	}
	return host
}

// plan works out the arguments and variables that all of the sandbox's commands share.
func (b *box) plan() error {
	m := &b.mounts
	tools := merge(m.tools)
	// Tools may lie in a private part of /usr, and a folder to hide may lie within a tool's.
	cover, seal := masks(toolchain.PrivateDirs)
	hide, sealHidden := masks(slices.DeleteFunc(realPaths(b.provider.hide), func(dir string) bool { return !tools.Shows(dir) }))
	m.args, m.env = slices.Concat(systemMounts(), m.etc, cover, toolMounts(tools), hide, seal, sealHidden), append(localeEnv(), toolEnv(tools)...)

	for inside, content := range movedScripts(tools) {
		args, err := b.provide(inside, []byte(content))
		if err != nil {
			return err
		}
		m.args = append(m.args, args...)
	}
	m.args = slices.Concat(m.args, m.snapshots, m.extra, []string{"--proc", "/proc", "--dev", "/dev", "--bind", b.dir + "/shm", "/dev/shm"})
	for _, dir := range sandbox.WritableDirs {
		m.args = append(m.args, "--bind", b.dir+dir, dir)
	}
	if !slices.ContainsFunc(tools.Path, func(dir string) bool { return toolchain.Within("/var/tmp", dir) }) {
		m.args = append(m.args, place("--symlink", sandbox.TempDir, "/var/tmp")...)
	}
	m.args = append(m.args, "--remount-ro", "/dev", "--remount-ro", "/")
	return nil
}

// merge joins the views of several snapshots. An earlier one comes first on PATH.
func merge(views []*toolchain.View) *toolchain.View {
	all := toolchain.NewView()
	for _, view := range views {
		all.Mounts = append(all.Mounts, view.Mounts...)
		all.Path = append(all.Path, view.Path...)
		maps.Copy(all.Links, view.Links)
		maps.Copy(all.Env, view.Env)
		maps.Copy(all.Scripts, view.Scripts)
	}
	slices.Sort(all.Mounts)
	all.Mounts = slices.Compact(all.Mounts)
	return all
}

func toolMounts(tools *toolchain.View) (args []string) {
	for _, mount := range tools.Mounts {
		args = append(args, place("--ro-bind", mount, guestPath(mount))...)
	}
	for link, target := range tools.Links {
		if !tools.Shows(link) {
			args = append(args, place("--symlink", guestPath(target), guestPath(link))...)
		}
	}
	return args
}

func toolEnv(tools *toolchain.View) (env []string) {
	for name, dir := range tools.Env {
		env = append(env, name+"="+guestPath(dir))
	}
	var path []string
	for _, dir := range tools.Path {
		if !slices.Contains(path, guestPath(dir)) {
			path = append(path, guestPath(dir))
		}
	}
	return append(env, "PATH="+strings.Join(append(path, shell.SystemPath), ":"))
}

// movedScripts rewrites the first line of scripts whose interpreter guestPath has moved.
func movedScripts(view *toolchain.View) map[string]string {
	scripts := map[string]string{}
	for script, interpreter := range view.Scripts {
		if moved := guestPath(interpreter); moved != interpreter {
			if content, err := os.ReadFile(script); err == nil {
				scripts[guestPath(script)] = strings.Replace(string(content), interpreter, moved, 1)
			}
		}
	}
	return scripts
}

// masks returns the arguments that cover folders with empty ones, and those that make these read-only.
func masks(dirs []string) (cover, seal []string) {
	var covered []string
	for _, dir := range slices.Sorted(slices.Values(dirs)) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || slices.ContainsFunc(covered, func(c string) bool { return toolchain.Within(c, dir) }) {
			continue
		}
		if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil {
			covered = append(covered, dir)
			cover, seal = append(cover, "--tmpfs", guestPath(dir)), append(seal, "--remount-ro", guestPath(dir))
		}
	}
	return cover, seal
}

func realPaths(paths []string) (resolved []string) {
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		if real, err := filepath.EvalSymlinks(absolute); err == nil && path != "" {
			resolved = append(resolved, real)
		}
	}
	return resolved
}

// provide stores a file outside the sandbox's reach, and returns the arguments that show it.
func (b *box) provide(inside string, content []byte) ([]string, error) {
	path := fmt.Sprintf("%s/file-%x", b.dir, sha256.Sum256([]byte(inside)))
	if err := errors.Join(os.WriteFile(path, content, 0o755), os.Chmod(path, 0o755)); err != nil {
		return nil, err
	}
	return place("--ro-bind", path, inside), nil
}
