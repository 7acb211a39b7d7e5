package tree

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// locate makes the commit's names paths of base. They may all have leading folders that base lacks:
// the two sides of `diff -ru`, or the place of a module in its repository.
func (c commit) locate(base *Tree) error {
	var needed []string
	for _, f := range c.files {
		if c.plain {
			rename(f, func(name string) string { return strings.TrimPrefix(path.Clean(name), "/") })
		}
		for _, name := range []string{f.OldName, f.NewName} {
			if err := CheckPath(name); name != "" && err != nil {
				return err
			}
		}
		if !f.IsNew {
			needed = append(needed, f.OldName)
		}
	}
	first := c.files[0].NewName
	if len(needed) > 0 {
		first = needed[0]
	}
	prefix := ""
	if c.plain && (strings.HasPrefix(first, "a/") || strings.HasPrefix(first, "b/")) {
		for _, f := range c.files {
			rename(f, func(name string) string { return name[strings.IndexByte(name, '/')+1:] })
		}
		c.plain = false
		return c.locate(base)
	}
	if len(needed) == 0 || base.Has(first) || !c.plain && base.HasDir(parent(first)) {
		return nil
	}
	for rest := first; !base.Has(rest); {
		dir, after, ok := strings.Cut(rest, "/")
		if !ok {
			return nil
		}
		prefix, rest = prefix+dir+"/", after
	}
	outside := func(name string) bool { return name != "" && !strings.HasPrefix(name, prefix) }
	if i := slices.IndexFunc(c.files, func(f *gitdiff.File) bool { return outside(f.NewName) || !c.plain && outside(f.OldName) }); i >= 0 {
		return fmt.Errorf("the patch changes %s, which is outside %s", cmp.Or(c.files[i].NewName, c.files[i].OldName), prefix)
	}
	for _, f := range c.files {
		rename(f, func(name string) string {
			parts := strings.SplitN(name, "/", strings.Count(prefix, "/")+1)
			return parts[len(parts)-1]
		})
	}
	return nil
}

func rename(f *gitdiff.File, to func(string) string) {
	if f.OldName != "" {
		f.OldName = to(f.OldName)
	}
	if f.NewName != "" {
		f.NewName = to(f.NewName)
	}
}
