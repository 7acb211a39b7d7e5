package tree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// modTime is fixed so that equal trees give equal archives. Zip, and so Python's wheels, can hold
// no date before 1980.
var modTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// WriteTar writes the files, with no entries for folders. Equal trees give equal bytes.
func (t *Tree) WriteTar(w io.Writer) error {
	t = t.orEmpty()
	archive := tar.NewWriter(w)
	for _, path := range t.paths() {
		file := t.entries[path].File
		header := &tar.Header{Name: path, ModTime: modTime, Typeflag: tar.TypeReg, Mode: int64(file.Mode.git().Perm())}
		if file.Mode == Symlink {
			header.Typeflag, header.Mode, header.Linkname = tar.TypeSymlink, 0o777, string(file.Data)
			file = File{}
		}
		header.Size = file.size()
		if err := archive.WriteHeader(header); err != nil {
			return fmt.Errorf("archive %q: %w", path, err)
		}
		if _, err := io.Copy(archive, file.reader()); err != nil {
			return fmt.Errorf("archive %q: %w", path, err)
		}
	}
	return archive.Close()
}

// FromTar reads the files and links of an archive, but nothing in .git.
func FromTar(r io.Reader) (*Tree, error) {
	return FromTarFiltered(r, func(string) bool { return true })
}

// FromTarFiltered is FromTar for the paths that keep accepts. The others count against no limit.
func FromTarFiltered(r io.Reader, keep func(path string) bool) (*Tree, error) {
	var budget Budget
	files := map[string]File{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return New(files)
		}
		if err != nil {
			return nil, fmt.Errorf("read the archive: %w", err)
		}
		path := strings.TrimPrefix(header.Name, "./")
		mode, isFile := modeOf(header.FileInfo().Mode())
		if !isFile || header.Typeflag == tar.TypeXGlobalHeader || inGit(path) || !keep(path) {
			continue
		}
		if err := budget.Add(path, max(header.Size, 0)); err != nil {
			return nil, err
		}
		switch header.Typeflag {
		case tar.TypeSymlink:
			files[path] = File{Data: []byte(header.Linkname), Mode: Symlink}
		case tar.TypeLink:
			if files[path], isFile = files[strings.TrimPrefix(header.Linkname, "./")]; !isFile {
				return nil, fmt.Errorf("%w: %q is a hard link to %q, which is not in the tree", ErrUnsafePath, path, header.Linkname)
			}
		default:
			if files[path], err = Read(archive, header.Size, mode); err != nil {
				return nil, fmt.Errorf("read %q from the archive: %w", path, err)
			}
		}
	}
}
