package folder

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
)

// Self, as an owner, leaves new files to the user of this process.
const Self = -1

// Unpack writes a tar under top/within and returns how many entries it held. Whatever is in an
// entry's way is replaced, a symbolic link in a folder's place too. New files belong to owner.
func Unpack(ctx context.Context, top, within string, stream io.Reader, owner int, limit int64) (int, error) {
	root, err := openTop(top)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	u := &unpacker{root: root, owner: owner, buffer: make([]byte, 64<<10)}
	defer u.leaveTo(0)
	if _, err := u.moveTo(within); err != nil {
		return 0, err
	}
	count := 0
	err = archive.Each(ctx, stream, limit, func(header *tar.Header, content io.Reader) error {
		count++
		return u.write(path.Join(within, header.Name), header, content)
	})
	return count, err
}

// Make ensures that top/within is a real folder, with no symbolic link on the way.
func Make(ctx context.Context, top, within string, owner int) error {
	_, err := Unpack(ctx, top, within, strings.NewReader(""), owner, 0)
	return err
}

// unpacker keeps the folders of the last entry open, since the next is usually beside it.
type unpacker struct {
	root   *os.Root
	owner  int
	open   []level
	buffer []byte
}

type level struct {
	name  string
	dir   *os.Root
	leave func()
}

func (u *unpacker) leaveTo(depth int) {
	for len(u.open) > depth {
		u.open[len(u.open)-1].leave()
		u.open = u.open[:len(u.open)-1]
	}
}

func (u *unpacker) moveTo(folder string) (*os.Root, error) {
	dir := u.root
	if folder == "." {
		return dir, nil
	}
	for depth, name := range strings.Split(folder, "/") {
		if depth >= maxDepth {
			return nil, ErrTooDeep
		}
		if depth >= len(u.open) || u.open[depth].name != name {
			u.leaveTo(depth)
			info, err := u.makeFolder(dir, name)
			if err != nil {
				return nil, err
			}
			child, leave, err := enter(dir, name, info, 0o700)
			if err != nil {
				return nil, err
			}
			u.open = append(u.open, level{name, child, leave})
		}
		dir = u.open[depth].dir
	}
	return dir, nil
}

func (u *unpacker) makeFolder(parent *os.Root, name string) (fs.FileInfo, error) {
	if info, err := parent.Lstat(name); err == nil && info.IsDir() {
		return info, nil
	} else if err == nil {
		_ = parent.Remove(name) // Mkdir reports what this leaves.
	}
	// Another Put may have made it meanwhile.
	if err := parent.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := u.give(parent, name); err != nil {
		return nil, err
	}
	return parent.Lstat(name)
}

func (u *unpacker) give(parent *os.Root, name string) error {
	if u.owner == Self {
		return nil
	}
	return parent.Lchown(name, u.owner, u.owner)
}

func (u *unpacker) write(name string, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeDir {
		_, err := u.moveTo(name)
		return err
	}
	dir, err := u.moveTo(path.Dir(name))
	if err != nil {
		return err
	}
	base := path.Base(name)
	if err = u.create(dir, base, header, content); errors.Is(err, fs.ErrExist) {
		u.leaveTo(strings.Count(name, "/"))
		if err = remove(dir, base); err == nil {
			err = u.create(dir, base, header, content)
		}
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

func (u *unpacker) create(dir *os.Root, name string, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeSymlink {
		if err := dir.Symlink(header.Linkname, name); err != nil {
			return err
		}
		return u.give(dir, name)
	}
	mode := fs.FileMode(header.Mode).Perm()
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	// Hiding ReadFrom keeps the copy on our buffer. Chmod undoes the host's umask.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, u.buffer)
	err = errors.Join(err, file.Chmod(mode))
	if u.owner != Self {
		err = errors.Join(err, file.Chown(u.owner, u.owner))
	}
	return errors.Join(err, file.Close())
}
