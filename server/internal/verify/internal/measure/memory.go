package measure

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/cache"

	"github.com/patchlane/patchlane/server/internal/target"
)

const (
	// memoryLife is short, since no hash holds the date or the machine's own programs.
	memoryLife = time.Hour
	// maxRemembered keeps a suite that prints a great deal from filling the disk.
	maxRemembered = 16 << 20
)

// Memory keeps baselines from one verdict to the next. It is only a cache, so its faults are misses.
type Memory struct {
	open func() (*cache.Cache, error)
	// program tells one build of Patchlane from another, whose runners may report differently.
	program string
}

// NewMemory makes its folder when it first needs it. No sandbox may be able to write there.
func NewMemory(dir string) *Memory {
	m := &Memory{}
	m.open = sync.OnceValues(func() (*cache.Cache, error) {
		path, err := os.Executable()
		if err != nil {
			return nil, err
		}
		program, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		m.program = fmt.Sprint(program.Size(), program.ModTime().UnixNano())
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		return cache.Open(dir)
	})
	return m
}

// place returns no cache for a run that is not to be kept.
func (m *Memory) place(lab *target.Lab, request Request) (*cache.Cache, cache.ActionID) {
	if m == nil || target.IsSecret(request.Role) {
		return nil, cache.ActionID{}
	}
	store, _ := m.open()
	return store, sha256.Sum256(fmt.Appendln(nil, m.program, lab.Digest(), request.key()))
}

func (m *Memory) recall(lab *target.Lab, request Request) *Observed {
	store, id := m.place(lab, request)
	if store == nil {
		return nil
	}
	data, entry, err := store.GetBytes(id)
	var observed Observed
	if err != nil || time.Since(entry.Time) > memoryLife || gob.NewDecoder(bytes.NewReader(data)).Decode(&observed) != nil {
		return nil
	}
	return &observed
}

// keep forgets the request's run if observed is nil.
func (m *Memory) keep(lab *target.Lab, request Request, observed *Observed) {
	store, id := m.place(lab, request)
	if store == nil {
		return
	}
	var data bytes.Buffer
	if observed == nil || gob.NewEncoder(&data).Encode(observed) != nil || data.Len() > maxRemembered {
		data.Reset()
	}
	_ = store.PutBytes(id, data.Bytes())
	_ = store.Trim()
}
