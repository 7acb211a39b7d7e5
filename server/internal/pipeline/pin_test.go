package pipeline

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/patchlane/patchlane/server/internal/source"
)

func TestASharedReadHoldsWhatEachCallerWroteBeforeAsking(t *testing.T) {
	const callers, rounds = 16, 20
	dir := t.TempDir()
	p := newPinner(source.Source{Path: dir})
	var group sync.WaitGroup
	for caller := range callers {
		group.Go(func() {
			for round := range rounds {
				// A caller that has left must spoil nobody's read.
				gone, leave := context.WithCancel(t.Context())
				leave()
				name := fmt.Sprint(caller, "-", round)
				if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
					t.Error(err)
				}
				if round%5 == 0 {
					_, _ = p.pin(gone)
				}
				if pinned, err := p.pin(t.Context()); err != nil || !pinned.Tree.Has(name) {
					t.Errorf("the read lacks %s: %v", name, err)
				}
			}
		})
	}
	group.Wait()
	if reads := p.begun.Load(); reads >= callers*rounds {
		t.Errorf("%d callers shared none of %d reads", callers, reads)
	}
}
