package golang

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// reusable says of each package's folder what the base layer has shown that holds for another tree too.
type reusable struct{ compiles, linked map[string]bool }

func (r *Runner) prebuilt(ctx context.Context, box language.Box, changes []tree.Change) (reusable, error) {
	changed, bounded := r.changedPackages(changes)
	if !r.prebuilds() || !bounded {
		return reusable{}, nil
	}
	listing, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", `cat "$0" >&2; find "$1" -type f 2>/dev/null`, linksFile, prebuiltDir}})
	if err != nil {
		return reusable{}, err
	}
	if listing.Exceeded != "" {
		return reusable{}, nil // A list that is cut short may lack a link.
	}
	built, touched := linkedDirs(listing.Stdout, prebuiltDir), map[string]bool{}
	base := reusable{compiles: map[string]bool{}, linked: map[string]bool{}}
	for line := range strings.Lines(string(listing.Stderr)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) < 2 {
			continue
		}
		whole, dir, links := fields[0] == "true", TreePath(fields[1]), fields[2:]
		touched[dir] = touched[dir] || changed[r.layout.importPath(dir)] || changed[r.layout.importPath(dir)+".test"] || slices.ContainsFunc(links, func(link string) bool {
			imported, _, _ := strings.Cut(link, " ")
			return changed[imported]
		})
		base.compiles[dir], base.linked[dir] = whole && !touched[dir], built[dir] && !touched[dir]
	}
	return base, nil
}

// copyPrebuilt puts the base's binaries where new ones would be. A test that writes beside its own
// program would otherwise fail on the base alone.
func (s *suite) copyPrebuilt(ctx context.Context, dirs []string) error {
	if len(dirs) == 0 {
		return nil
	}
	var names []string
	for _, dir := range dirs {
		names = append(names, "."+binaryPath("/", dir))
	}
	const script = `mkdir -p "$0" && cp -f --parents "$@" "$0"`
	result, err := s.exec(ctx, sandbox.Command{
		Args: []string{"xargs", "-0", "sh", "-c", script, language.BuildDir}, Stdin: []byte(strings.Join(names, "\x00")), Dir: prebuiltDir,
	})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("copying the base's test binaries: %s", result.Stderr)
	}
	s.unreported = nil // It is no part of any proof.
	return err
}

// changedPackages gives the import paths of the packages that may compile differently from the
// base's. It reports false when there is no telling.
func (r *Runner) changedPackages(changes []tree.Change) (map[string]bool, bool) {
	changed := map[string]bool{}
	for _, change := range changes {
		if isLockFile(change.Path) || strings.HasSuffix(change.Path, ".go") && ignoredByGo(change.Path) {
			return nil, false
		}
		for dir, own := path.Dir(change.Path), true; ; dir, own = path.Dir(dir), false {
			if pkg := r.layout.packages[dir]; pkg != nil && pkg.imports["embed"] || own && !strings.HasSuffix(change.Path, "_test.go") {
				changed[r.layout.importPath(dir)] = true
			} else if own {
				changed[r.layout.importPath(dir)+".test"] = true
			}
			if dir == "." {
				break
			}
		}
	}
	return changed, true
}

// TreePath turns a path in the sandbox into one in the tree.
func TreePath(inSandbox string) string {
	return path.Clean("./" + strings.TrimPrefix(inSandbox, sandbox.WorkDir))
}
