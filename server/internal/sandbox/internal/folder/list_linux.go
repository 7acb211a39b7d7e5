package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// maxListed bounds the memory that a sandbox can make a listing take.
const maxListed = 2_000_000

// List adds to found the folder within top and all below it, under the name shown.
func List(ctx context.Context, top, within, shown string, listing sandbox.Listing, found map[string]string) error {
	dir, err := openTop(top)
	if err != nil {
		return err
	}
	defer dir.Close()
	for step := range strings.SplitSeq(within, "/") {
		info, err := dir.Lstat(step)
		if vanished(err) || err == nil && !info.IsDir() {
			return nil
		} else if err != nil {
			return err
		}
		var leave func()
		if dir, leave, err = enter(dir, step, info, 0o500); err != nil {
			return err
		}
		defer leave()
	}
	return (&lister{listing, found}).add(ctx, dir, shown, 0)
}

type lister struct {
	sandbox.Listing
	found map[string]string
}

func (l *lister) add(ctx context.Context, dir *os.Root, shown string, depth int) error {
	switch {
	case depth > maxDepth:
		return ErrTooDeep
	case len(l.found) > maxListed:
		return fmt.Errorf("there are more than %d files", maxListed)
	}
	l.found[shown] = ""
	children, err := names(dir)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	for _, name := range children {
		if name == l.Skip {
			continue
		}
		info, err := dir.Lstat(name)
		if err == nil {
			err = l.entry(ctx, dir, path.Join(shown, name), info, depth)
		}
		if err != nil && !vanished(err) {
			return err
		}
	}
	return nil
}

func (l *lister) entry(ctx context.Context, parent *os.Root, shown string, info fs.FileInfo, depth int) error {
	if !info.IsDir() {
		if l.found[shown] = ""; l.Stamps {
			stat := info.Sys().(*syscall.Stat_t)
			l.found[shown] = fmt.Sprint(stat.Ino, stat.Ctim.Nano())
		}
		return nil
	}
	dir, leave, err := enter(parent, info.Name(), info, 0o500)
	if err != nil {
		return err
	}
	defer leave()
	return l.add(ctx, dir, shown, depth+1)
}
