package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
)

// LargeBytes is the size from which a file's content waits on disk. Tree.File reads all of it back,
// so a loop over every file should first ask for its Size.
const LargeBytes = 8 << 20

// spool is content in a temporary file with no name, which the collector closes.
type spool struct {
	file   *os.File
	size   int64
	sha256 string
}

// Read takes size bytes as a file to give to New or With. A large one has no Data until a Tree returns it.
func Read(content io.Reader, size int64, mode Mode) (File, error) {
	if size < LargeBytes {
		data := make([]byte, size)
		_, err := io.ReadFull(content, data)
		return File{Data: data, Mode: mode}, err
	}
	file, err := os.CreateTemp("", "patchlane-")
	if err != nil {
		return File{}, err
	}
	sum := sha256.New()
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.CopyN(io.MultiWriter(file, sum), content, size)
	}
	if err != nil {
		return File{}, errors.Join(err, file.Close())
	}
	return File{Mode: mode, spool: &spool{file, size, hex.EncodeToString(sum.Sum(nil))}}, nil
}

func (f File) size() int64 {
	if f.spool != nil {
		return f.spool.size
	}
	return int64(len(f.Data))
}

func (f File) reader() io.Reader {
	if f.spool != nil {
		return io.NewSectionReader(f.spool.file, 0, f.spool.size)
	}
	return bytes.NewReader(f.Data)
}

// copyTo writes the content to memory or to a hash. A disk that cannot give back what it took is
// as fatal as memory that cannot.
func (f File) copyTo(w io.Writer) {
	if _, err := io.CopyN(w, f.reader(), f.size()); err != nil {
		panic(fmt.Errorf("reading a large file back from the temporary folder: %w", err))
	}
}

// loaded returns the file with its Data.
func (f File) loaded() File {
	if f.spool == nil {
		return f
	}
	data := bytes.NewBuffer(make([]byte, 0, f.spool.size+bytes.MinRead))
	f.copyTo(data)
	return File{Data: data.Bytes(), Mode: f.Mode}
}

// Size returns the length of a file's content, or 0 if there is no such file.
func (t *Tree) Size(path string) int64 {
	if e, ok := t.orEmpty().entries[path]; ok {
		return e.size()
	}
	return 0
}

// Mode returns a file's kind without reading it.
func (t *Tree) Mode(path string) Mode {
	if e, ok := t.orEmpty().entries[path]; ok {
		return e.Mode
	}
	return Regular
}

// Open streams a file's content, which is empty if there is no such file.
func (t *Tree) Open(path string) io.Reader {
	if e, ok := t.orEmpty().entries[path]; ok {
		return e.reader()
	}
	return File{}.reader()
}

// IsGitBlob reports whether the tree has the file, and git's object id names its content.
func (t *Tree) IsGitBlob(path, id string) bool {
	e, ok := t.orEmpty().entries[path]
	return ok && e.IsGitBlob(id)
}

func (e *entry) hasContentOf(other *entry) bool {
	if e.spool == nil && other.spool == nil {
		return bytes.Equal(e.Data, other.Data)
	}
	return e.hash() == other.hash()
}
