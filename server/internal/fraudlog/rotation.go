package fraudlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	// settleTime is how long a rotated file must be quiet before its unfinished last line is taken
	// as it is, and lateWriteTime how long it is watched for a writer that has not reopened the log.
	settleTime    = 5 * time.Second
	lateWriteTime = 10 * time.Minute
)

// findFiles matches the files on disk with the segments, whatever rotation has done since the last look.
func (f *Follower) findFiles() error {
	for _, s := range f.state.Segments {
		if s.file != nil && !s.intact() {
			s.close()
			clear(f.passedOver)
		}
	}
	f.state.Segments = slices.DeleteFunc(f.state.Segments, func(s *segment) bool { return s.file == nil && !s.hasRows() })
	files, err := rotatedFiles(f.log)
	if err != nil {
		return err
	}
	if f.live, err = os.Stat(f.log); err == nil {
		files = append(files, logFile{f.log, f.live})
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		isOpen := slices.ContainsFunc(f.state.Segments, func(s *segment) bool { return s.info != nil && os.SameFile(s.info, file.info) })
		isHistory := file.path != f.log && !file.info.ModTime().After(f.state.Since)
		isWanted := slices.ContainsFunc(f.state.Segments, func(s *segment) bool {
			return s.file == nil && !file.info.ModTime().Before(s.Modified.Truncate(time.Second))
		})
		if isOpen || isHistory && !isWanted || sameVersion(f.passedOver[file.path], file.info) {
			continue
		}
		if err := f.adopt(file, isHistory); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", file.path, err)
		}
	}
	return nil
}

// adopt gives a file to the segment whose content it has, or starts a segment for it.
func (f *Follower) adopt(found logFile, isHistory bool) error {
	file, err := found.open()
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	s := f.segmentOf(file)
	if s != nil && found.path == f.log && info.Size() < s.Offset {
		s = nil
	}
	if s != nil {
		s.touch(found.info)
	}
	if s == nil && isHistory || s != nil && !f.supersedes(found.path, info.Size(), s) {
		f.passedOver[found.path] = found.info
		return file.Close()
	}
	if s == nil {
		s = &segment{Head: headOf(file, 0)}
		f.state.Segments = append(f.state.Segments, s)
	}
	s.close()
	s.name, s.info, s.file = found.path, found.info, file
	return nil
}

// segmentOf returns the segment that a file begins like, or nil. Two copies that were both found
// before either was read are two segments, and the one that got further stands for both.
func (f *Follower) segmentOf(file *os.File) (furthest *segment) {
	begins := func(s *segment) bool {
		return s.hasRows() && headOf(io.NewSectionReader(file, 0, headBytes), s.Offset) == s.Head
	}
	for _, s := range f.state.Segments {
		if begins(s) && (furthest == nil || s.Offset > furthest.Offset) {
			furthest = s
		}
	}
	f.state.Segments = slices.DeleteFunc(f.state.Segments, func(s *segment) bool { return s != furthest && s.file == nil && begins(s) })
	return furthest
}

// supersedes reports whether a copy of a segment's content is the one to read from now on: it is
// the log itself, as after rsync or an editor, or it holds more than the copy that is open.
func (f *Follower) supersedes(path string, size int64, s *segment) bool {
	if s.file == nil || path == f.log {
		return size >= s.Offset
	}
	open, err := s.file.Stat()
	return err != nil || f.rotated(s) && size > open.Size()
}

// touch keeps the latest time of any copy, so that all of them are history once the segment is.
func (s *segment) touch(copied fs.FileInfo) {
	if copied.ModTime().After(s.Modified) {
		s.Modified = copied.ModTime()
	}
}

// hasRows is false for a file whose head, a CSV header alone, could be any file's.
func (s *segment) hasRows() bool {
	return s.Offset > 0 && (s.pass == nil || s.parsed < s.known || s.pass.Transfers > 0)
}

func (f *Follower) rotated(s *segment) bool { return f.live == nil || !os.SameFile(f.live, s.info) }

// retire forgets the rotated files that have been read to their end and that no rule needs to recall.
func (f *Follower) retire(now time.Time) {
	f.state.Segments = slices.DeleteFunc(f.state.Segments, func(s *segment) bool {
		if s.file != nil && !f.rotated(s) || now.Sub(s.Modified) < f.memory {
			return false
		}
		if s.close(); s.Modified.After(f.state.Since) {
			f.state.Since = s.Modified
		}
		return true
	})
}
