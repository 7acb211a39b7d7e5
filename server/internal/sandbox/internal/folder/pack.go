package folder

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
)

// Pack writes the contents of the folder top/within as a tar, or one file under its base name.
// FIFOs and sockets are left out.
func Pack(ctx context.Context, top, within string, out io.Writer, limit int64) error {
	dir, err := openTop(top)
	if err != nil {
		return err
	}
	defer dir.Close()
	p := &packer{ctx: ctx, tar: tar.NewWriter(out), limit: limit, buffer: make([]byte, 64<<10)}
	if err := p.descend(dir, strings.Split(within, "/")); err != nil {
		return err
	}
	return p.tar.Close()
}

type packer struct {
	ctx            context.Context
	tar            *tar.Writer
	limit, written int64
	buffer         []byte
}

func (p *packer) descend(dir *os.Root, steps []string) error {
	if len(steps) == 0 || steps[0] == "." {
		return p.contents(dir, "")
	}
	info, err := dir.Lstat(steps[0])
	switch {
	case err != nil:
		return err
	case !info.IsDir() && len(steps) > 1:
		return fmt.Errorf("%s is not a folder: %w", steps[0], fs.ErrNotExist)
	case !info.IsDir():
		return p.entry(dir, steps[0], info)
	}
	child, leave, err := enter(dir, steps[0], info, 0o500)
	if err != nil {
		return err
	}
	defer leave()
	return p.descend(child, steps[1:])
}

func (p *packer) contents(dir *os.Root, prefix string) error {
	if strings.Count(prefix, "/") > maxDepth {
		return ErrTooDeep
	}
	children, err := names(dir)
	if err != nil {
		return err
	}
	slices.Sort(children)
	for _, name := range children {
		if p.ctx.Err() != nil {
			return context.Cause(p.ctx)
		}
		info, err := dir.Lstat(name)
		if err == nil {
			err = p.entry(dir, prefix+name, info)
		}
		if err != nil && !vanished(err) {
			return err
		}
	}
	return nil
}

func (p *packer) entry(dir *os.Root, name string, info fs.FileInfo) error {
	base := path.Base(name)
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm())}
	switch info.Mode().Type() {
	case fs.ModeDir:
		child, leave, err := enter(dir, base, info, 0o500)
		if err != nil {
			return err
		}
		defer leave()
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		if err := p.tar.WriteHeader(header); err != nil {
			return err
		}
		return p.contents(child, header.Name)
	case fs.ModeSymlink:
		link, err := dir.Readlink(base)
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, link
		return p.tar.WriteHeader(header)
	case 0:
		return p.file(dir, header, info)
	}
	return nil
}

func (p *packer) file(dir *os.Root, header *tar.Header, info fs.FileInfo) error {
	// Sparse files and hard links take no disk, yet would be written out in full.
	if info.Size() > p.limit-p.written {
		return archive.TooLarge(p.limit)
	}
	p.written += info.Size()
	file, err := open(dir, path.Base(header.Name), info)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := p.tar.WriteHeader(header); err != nil {
		return err
	}
	copied, err := io.CopyBuffer(p.tar, io.LimitReader(file, header.Size), p.buffer)
	if err == nil && copied < header.Size {
		return fmt.Errorf("%s shrank while it was read", header.Name)
	}
	return err
}

func open(dir *os.Root, name string, info fs.FileInfo) (*os.File, error) {
	defer unlock(dir, name, info, 0o400)()
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) || !opened.Mode().IsRegular() {
		_ = file.Close()
		return nil, errReplaced
	}
	return file, nil
}
