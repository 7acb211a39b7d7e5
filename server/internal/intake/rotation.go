package intake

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
	i := slices.IndexFunc(f.state.Segments, func(s *segment) bool {
		return s.hasRows() && headOf(io.NewSectionReader(file, 0, headBytes), s.Offset) == s.Head
	})
	s := &segment{Head: headOf(file, 0)}
	if i >= 0 {
		s = f.state.Segments[i]
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	// The log was replaced by a longer copy of itself, as an editor or rsync does.
	replaced := found.path == f.log && info.Size() >= s.Offset
	switch {
	case i >= 0 && info.Size() < s.Offset && found.path == f.log:
		s, i = &segment{Head: headOf(file, 0)}, -1
	case i >= 0 && (s.file != nil && !replaced || info.Size() < s.Offset), i < 0 && isHistory:
		f.passedOver[found.path] = found.info
		return file.Close()
	}
	s.close()
	s.name, s.info, s.file = found.path, found.info, file
	if i < 0 {
		f.state.Segments = append(f.state.Segments, s)
	}
	return nil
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
