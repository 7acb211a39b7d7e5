package bwrap

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

// etcAllowed is all that a sandbox sees of the host's /etc: what programs need in order to start.
var etcAllowed = []string{
	"alternatives", "ld.so.cache", "ld-musl-*", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust/extracted",
	"ca-certificates/extracted", "crypto-policies", "java", "java-*", "maven/m2.conf", "maven/logging", "fonts",
	"mime.types", "protocols", "services", "os-release", "localtime", "timezone", "locale.alias", "shells",
}

// etcOwn takes the place of the host's files of these names.
var etcOwn = map[string]string{
	"passwd": shell.Passwd, "group": shell.Group, "hosts": shell.Hosts, "resolv.conf": "",
	"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}

// bootKey returns a key for a tree or a brief snapshot. Those are not synced to disk, so they are
// trusted only until the machine restarts.
func bootKey(content string) (string, error) {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprintf("%x", sha256.Sum256(append(boot, content...))), err
}

// etcMounts returns the arguments that make /etc. Each mount slows every command, so single files
// are gathered once into a folder that all sandboxes share.
func (b *box) etcMounts(ctx context.Context) ([]string, error) {
	var files, folders, args []string
	identity := fmt.Sprint(etcOwn)
	for _, pattern := range etcAllowed {
		paths, _ := filepath.Glob("/etc/" + pattern)
		for _, path := range paths {
			switch info, err := os.Stat(path); {
			case err != nil || info.Mode()&0o004 == 0:
			case info.IsDir():
				folders, args = append(folders, path), append(args, "--ro-bind", path, path)
			default:
				files, identity = append(files, path), identity+fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	key, err := bootKey(identity + strings.Join(folders, " "))
	if err != nil {
		return nil, err
	}
	entry, err := b.provider.trees.Once(ctx, key, nil, func() (*cache.Entry, error) {
		built := filepath.Join(b.dir, "gathered")
		if err := gatherEtc(built, files, folders); err != nil {
			return nil, err
		}
		return b.provider.trees.Add(ctx, key, built, 0)
	})
	if err != nil {
		return nil, fmt.Errorf("gathering /etc: %w", err)
	}
	b.entries = append(b.entries, entry)
	return append([]string{"--ro-bind", entry.Path + "/etc", "/etc"}, args...), nil
}

func gatherEtc(built string, files, mountPoints []string) error {
	var failed error
	write := func(path string, content []byte) {
		failed = errors.Join(failed, os.MkdirAll(filepath.Dir(built+path), 0o755), os.WriteFile(built+path, content, 0o644))
	}
	for name, content := range etcOwn {
		write("/etc/"+name, []byte(content))
	}
	for _, path := range files {
		content, err := os.ReadFile(path)
		failed = errors.Join(failed, err)
		write(path, content)
	}
	for _, path := range mountPoints {
		failed = errors.Join(failed, os.MkdirAll(built+path, 0o755))
	}
	// The host's umask must not close them to the user that commands run as.
	return errors.Join(failed, filepath.WalkDir(built, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	}))
}

// localeEnv gives commands the user's own time zone and locale, whose data they see in /usr. Tools'
// messages stay in English, in which runners read them.
func localeEnv() []string {
	env := []string{"LANGUAGE=en"}
	link, _ := os.Readlink("/etc/localtime") // Without it, programs read the file itself.
	if _, zone, named := strings.Cut(link, "zoneinfo/"); named {
		env = append(env, "TZ="+zone)
	}
	for _, name := range strings.Fields("TZ LANG LC_ALL LC_COLLATE LC_CTYPE LC_MONETARY LC_NUMERIC LC_TIME") {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}
