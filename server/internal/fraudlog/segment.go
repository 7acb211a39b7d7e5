package fraudlog

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const headBytes = 4096

// segment is one file of a log that is being followed. It is known by its first bytes, since
// rotation changes its name, and copying or compressing it changes its inode too.
type segment struct {
	Head string `json:"head"`
	// Offset is how much of the file has been reported.
	Offset   int64     `json:"offset"`
	Modified time.Time `json:"modified"`

	name string
	info fs.FileInfo
	// file is nil while the content cannot be found. It stays open, so that lines are not lost when
	// the file is moved away or deleted.
	file   *os.File
	lines  *lineReader
	pass   *pass
	parsed int64
	// known is how far the file is read only to restore what rules remember, after a restart.
	known int64
}

func headOf(content io.Reader, offset int64) string {
	sum := sha256.New()
	if _, err := io.CopyN(sum, content, min(offset, headBytes)); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// intact reports whether the open file still holds what was read from it.
func (s *segment) intact() bool {
	info, err := s.file.Stat()
	return err == nil && info.Size() >= s.Offset && headOf(io.NewSectionReader(s.file, 0, headBytes), s.Offset) == s.Head
}

func (s *segment) close() {
	if s.file != nil {
		s.file.Close()
	}
	s.file, s.info = nil, nil
}

// logFile is a file that is, or once was, the log.
type logFile struct {
	path string
	info fs.FileInfo
}

// rotatedFiles lists the files beside a log that rotation would name, such as log.jsonl.1,
// log.jsonl-20260314.gz and log-2026-03-14.jsonl, oldest first.
func rotatedFiles(path string) ([]logFile, error) {
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	extension := filepath.Ext(path)
	stem, ext := regexp.QuoteMeta(strings.TrimSuffix(filepath.Base(path), extension)), regexp.QuoteMeta(extension)
	rotated := regexp.MustCompile(`^` + stem + `(?:` + ext + `[._-](?:\d[\dT._:-]*|old)|(?:\.\d+|[._-]\d{4}[\dT._:-]{4,})` + ext + `)(?:\.gz)?$`)
	var files []logFile
	for _, entry := range entries {
		name := filepath.Join(filepath.Dir(path), entry.Name())
		if !rotated.MatchString(entry.Name()) {
			continue
		}
		if plain, compressed := strings.CutSuffix(name, ".gz"); compressed {
			if _, err := os.Stat(plain); err == nil {
				continue // It is still being compressed.
			}
		}
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			files = append(files, logFile{name, info})
		}
	}
	slices.SortFunc(files, func(a, b logFile) int {
		if order := a.info.ModTime().Compare(b.info.ModTime()); order != 0 {
			return order
		}
		return strings.Compare(b.path, a.path)
	})
	return files, nil
}

// open returns the file's content where it can be read at any offset: a compressed one is unpacked
// into a temporary file that has no name.
func (l *logFile) open() (_ *os.File, err error) {
	file, err := os.Open(l.path)
	if err == nil {
		l.info, err = file.Stat()
	}
	if err != nil || !strings.HasSuffix(l.path, ".gz") {
		return file, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	plain, err := os.CreateTemp("", "patchlane-log-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(plain.Name()); err == nil {
		_, err = io.Copy(plain, unzipped)
	}
	if err != nil {
		return nil, errors.Join(err, plain.Close())
	}
	return plain, nil
}

func sameVersion(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
