package folder

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// entryCost is the least that an entry counts for, so that empty files cannot use up the inodes.
const entryCost = 512

// Usage returns the bytes of disk that a folder takes. It looks into locked folders only with
// force, since a running test may notice their modes change.
func Usage(path string, force bool) (int64, error) {
	dir, err := openTop(path)
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	m := &meter{force: force, linked: map[uint64]bool{}}
	err = m.add(dir, 0)
	return m.total, err
}

type meter struct {
	force  bool
	linked map[uint64]bool
	total  int64
}

func (m *meter) add(dir *os.Root, depth int) error {
	if depth > maxDepth {
		return ErrTooDeep
	}
	// What cannot be read has just been removed or replaced.
	children, _ := names(dir)
	for _, name := range children {
		info, err := dir.Lstat(name)
		if err != nil {
			continue
		}
		m.total += max(m.bytes(info), entryCost)
		if !info.IsDir() {
			continue
		}
		var need fs.FileMode
		if m.force {
			need = 0o500
		}
		if child, leave, err := enter(dir, name, info, need); err == nil {
			err = m.add(child, depth+1)
			leave()
			if errors.Is(err, ErrTooDeep) {
				return err
			}
		}
	}
	return nil
}

func (m *meter) bytes(info fs.FileInfo) int64 {
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Nlink > 1 && !info.IsDir() {
		if m.linked[stat.Ino] {
			return 0
		}
		m.linked[stat.Ino] = true
	}
	return stat.Blocks * 512
}
