// Package remote is what the back ends share whose sandboxes lie beyond this machine's file system:
// moving files with a shell and tar, and choosing an image.
package remote

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/archive"
)

// Exit is a script that ended with a status other than 0.
type Exit struct {
	Status int
	Said   string
}

func (e *Exit) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Said) }

// missingStatus is how a script says that a path does not exist.
const missingStatus = 44

// Files moves files in and out of a sandbox.
type Files struct {
	// Run runs one of our own scripts where it sees the sandbox's folders, whatever their modes, and
	// can write nothing else. stdin and stdout may be nil. A script that fails is an *Exit.
	Run func(ctx context.Context, script string, stdin io.Reader, stdout io.Writer) error
	// Owner is the id that the sandbox's files have, as Run sees them.
	Owner int
	Limit int64
}

// Put implements sandbox.Sandbox's.
func (f Files) Put(ctx context.Context, dir string, stream io.Reader) error {
	root, within, err := sandbox.Split(dir)
	if err != nil {
		return err
	}
	return f.Unpack(ctx, root, within, stream)
}

// Fill puts an archive, if there is one, into WorkDir.
func (f Files) Fill(ctx context.Context, files sandbox.Archive) error {
	if files == nil {
		return nil
	}
	return archive.Stream(files.WriteTar, func(stream io.Reader) error { return f.Put(ctx, sandbox.WorkDir, stream) })
}

// Unpack sends a script that clears the way, and then a tar that names every folder, so that the
// far end's tar meets no link to follow.
func (f Files) Unpack(ctx context.Context, root, within string, stream io.Reader) error {
	spool, err := Spool()
	if err != nil {
		return err
	}
	defer spool.Close()
	buffered := bufio.NewWriterSize(spool, 256<<10)
	r := &rewriter{tar: tar.NewWriter(buffered), owner: f.Owner, folders: map[string]bool{".": true}}
	r.script.WriteString(`d() { [ -d "$1" ] && [ ! -L "$1" ] || { [ ! -e "$1" ] && [ ! -L "$1" ]; } || rm -f "$1"; }` + "\n")
	r.script.WriteString(`f() { [ ! -d "$1" ] || rm -rf "$1"; }` + "\n")
	err = r.folder(within)
	if err == nil {
		err = archive.Each(ctx, stream, f.Limit, func(header *tar.Header, content io.Reader) error {
			return r.entry(path.Join(within, header.Name), header, content)
		})
	}
	if err = errors.Join(err, r.tar.Close(), buffered.Flush()); err != nil {
		return err
	}
	script := fmt.Sprintf(`cd %s && eval "$(dd bs=%d count=1 iflag=fullblock 2>/dev/null)" && tar -xpmf - --numeric-owner && cat >/dev/null`, text.ShellWords(root), r.script.Len())
	return f.Run(ctx, script, io.MultiReader(strings.NewReader(r.script.String()), io.NewSectionReader(spool, 0, 1<<62)), nil)
}

// Spool returns a temporary file with no name.
func Spool() (*os.File, error) {
	file, err := os.CreateTemp("", "patchlane-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

type rewriter struct {
	tar     *tar.Writer
	script  strings.Builder
	owner   int
	folders map[string]bool
}

func (r *rewriter) folder(name string) error {
	if r.folders[name] {
		return nil
	}
	if err := r.folder(path.Dir(name)); err != nil {
		return err
	}
	r.folders[name] = true
	r.script.WriteString("d " + text.ShellWords("./"+name) + "\n")
	return r.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "./" + name + "/", Mode: 0o755, Uid: r.owner, Gid: r.owner})
}

func (r *rewriter) entry(name string, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeDir {
		return r.folder(name)
	}
	if err := r.folder(path.Dir(name)); err != nil {
		return err
	}
	delete(r.folders, name)
	r.script.WriteString("f " + text.ShellWords("./"+name) + "\n")
	err := r.tar.WriteHeader(&tar.Header{
		Typeflag: header.Typeflag, Name: "./" + name, Linkname: header.Linkname, Size: header.Size, Mode: header.Mode, Uid: r.owner, Gid: r.owner,
	})
	if err == nil {
		_, err = io.Copy(r.tar, content)
	}
	return err
}

// Get implements sandbox.Sandbox's.
func (f Files) Get(ctx context.Context, name string, out io.Writer) error {
	root, within, err := sandbox.Split(name)
	if err != nil {
		return err
	}
	return f.Pack(ctx, root, within, out)
}

// Pack is Get for any folder that Run can see.
func (f Files) Pack(ctx context.Context, root, within string, out io.Writer) error {
	steps := strings.Split(within, "/")
	// BusyBox's tar lacks the option, and so cannot send a file that has two names. Status 1 is a
	// file that changed while it was read.
	script := fmt.Sprintf(`cd %s || exit
for step in %s; do [ -d "./$step" ] && [ ! -L "./$step" ] && cd "./$step" || exit %d; done
last=./%s
[ -e "$last" ] || [ -L "$last" ] || exit %[3]d
if [ -d "$last" ] && [ ! -L "$last" ]; then cd "$last" && last=. || exit; fi
case $(tar --version 2>&1) in *GNU*) tar --hard-dereference --no-unquote -cf - "$last" || [ $? = 1 ] ;; *) tar -cf - "$last" ;; esac`,
		text.ShellWords(root), text.ShellWords(steps[:len(steps)-1]...), missingStatus, text.ShellWords(steps[len(steps)-1]))
	err := archive.Stream(
		func(w io.Writer) error { return f.Run(ctx, script, nil, w) },
		func(r io.Reader) error { return f.tidy(r, out) })
	if exit, ok := errors.AsType[*Exit](err); ok && exit.Status == missingStatus {
		return fmt.Errorf("%s: %w", path.Join(root, within), fs.ErrNotExist)
	}
	return err
}

// tidy passes on the files, folders and links of the far end's tar, with nothing of that machine.
func (f Files) tidy(stream io.Reader, out io.Writer) error {
	reader, writer := tar.NewReader(stream), tar.NewWriter(out)
	for left := f.Limit; ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// The end of the tar is written only once the script is known to have succeeded.
			if _, err = io.Copy(io.Discard, stream); err == nil {
				err = writer.Close()
			}
			return err
		} else if err != nil {
			return err
		}
		name := path.Clean(header.Name)
		switch {
		case name == ".", header.Typeflag == tar.TypeFifo:
			continue
		case header.Typeflag == tar.TypeDir:
			name += "/"
		case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink:
			return fmt.Errorf("%s is a hard link or a device, which this image's tar cannot send as a file", name)
		}
		if left -= header.Size; left < 0 {
			return archive.TooLarge(f.Limit)
		}
		err = writer.WriteHeader(&tar.Header{Typeflag: header.Typeflag, Name: name, Linkname: header.Linkname, Size: header.Size, Mode: header.Mode & 0o777})
		if err == nil {
			_, err = io.Copy(writer, reader)
		}
		if err != nil {
			return err
		}
	}
}
