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

// etcAllowed is all that a sandbox sees of the host's /etc: what programs need in order to start.
var etcAllowed = []string{
	"ld.so.cache", "ld-musl-*", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust/extracted",
	"ca-certificates/extracted", "crypto-policies", "java", "java-*", "maven/m2.conf", "maven/logging", "fonts",
	"mime.types", "protocols", "services", "os-release",
}

// usrHidden are the parts of /usr where people keep settings and checkouts.
var usrHidden = []string{"/usr/etc", "/usr/local/etc", "/usr/src", "/usr/local/src", "/usr/local/var"}

// mounts is a sandbox's view of the host, as arguments of bubblewrap.
type mounts struct {
	tools     []*toolchain.View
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
		} else if isDir(dir) {
			args = append(args, place("--ro-bind", dir, dir)...)
		}
	}
	for _, pattern := range etcAllowed {
		paths, _ := filepath.Glob("/etc/" + pattern)
		for _, path := range paths {
			args = append(args, place("--ro-bind-try", path, path)...)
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
	m.args, m.env = systemMounts(), nil
	files := map[string]string{
		"/etc/passwd":        fmt.Sprintf("root:x:0:0::/root:/bin/sh\nsandbox:x:%d:%[1]d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", guestID, sandbox.HomeDir),
		"/etc/group":         fmt.Sprintf("root:x:0:\nsandbox:x:%d:\nnogroup:x:65534:\n", guestID),
		"/etc/hosts":         "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	}
	all := toolchain.View{Links: map[string]string{}}
	var path []string
	for _, view := range m.tools {
		all.Mounts = append(all.Mounts, view.Mounts...)
		maps.Copy(all.Links, view.Links)
		for _, dir := range view.Path {
			if !slices.Contains(path, guestPath(dir)) {
				path = append(path, guestPath(dir))
			}
		}
		for name, dir := range view.Env {
			m.env = append(m.env, name+"="+guestPath(dir))
		}
	}
	m.env = append(m.env, "PATH="+strings.Join(append(path, shell.SystemPath), ":"))
	slices.Sort(all.Mounts)
	for _, mount := range slices.Compact(all.Mounts) {
		m.args = append(m.args, place("--ro-bind", mount, guestPath(mount))...)
	}
	for link, target := range all.Links {
		if !all.Shows(link) {
			m.args = append(m.args, place("--symlink", guestPath(target), guestPath(link))...)
		}
	}
	for _, view := range m.tools {
		maps.Copy(files, movedScripts(view))
	}
	m.args = append(m.args, b.masks(&all)...)
	for _, inside := range slices.Sorted(maps.Keys(files)) {
		args, err := b.provide(inside, []byte(files[inside]))
		if err != nil {
			return err
		}
		m.args = append(m.args, args...)
	}
	m.args = append(m.args, m.snapshots...)
	m.args = append(m.args, m.extra...)
	m.args = append(m.args, "--proc", "/proc", "--dev", "/dev", "--bind", b.dir+"/shm", "/dev/shm")
	for _, dir := range []string{sandbox.WorkDir, sandbox.ScratchDir, sandbox.TempDir} {
		m.args = append(m.args, "--bind", b.dir+dir, dir)
	}
	m.args = append(m.args, "--dir", "/var", "--symlink", sandbox.TempDir, "/var/tmp", "--remount-ro", "/dev", "--remount-ro", "/")
	return nil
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

// masks covers the private folders that a mount would otherwise show.
func (b *box) masks(view *toolchain.View) []string {
	var args, covered []string
	for _, dir := range slices.Concat(usrHidden, b.provider.hide) {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || !view.Shows(dir) || slices.ContainsFunc(covered, func(c string) bool { return toolchain.Within(c, dir) }) {
			continue
		}
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			covered = append(covered, dir)
			args = append(args, "--tmpfs", guestPath(dir), "--remount-ro", guestPath(dir))
		}
	}
	return args
}

// provide stores a file outside the sandbox's reach, and returns the arguments that show it.
func (b *box) provide(inside string, content []byte) ([]string, error) {
	path := fmt.Sprintf("%s/file-%x", b.dir, sha256.Sum256([]byte(inside)))
	if err := errors.Join(os.WriteFile(path, content, 0o755), os.Chmod(path, 0o755)); err != nil {
		return nil, err
	}
	return place("--ro-bind", path, inside), nil
}
