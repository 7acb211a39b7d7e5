// Package bwraptest gives tests real sandboxes.
package bwraptest

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwrap"
)

// CacheDir is the snapshot cache that all test packages share, from one run to the next.
func CacheDir() string {
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return filepath.Join(base, "patchlane-test")
}

var shared = sync.OnceValues(func() (*bwrap.Provider, error) {
	provider, err := bwrap.New(bwrap.Options{CacheDir: CacheDir(), CacheBytes: 4 << 30})
	if err == nil {
		_, err = provider.Sweep(context.Background())
	}
	return provider, err
})

// Provider returns a bubblewrap provider on CacheDir. Where there can be none, the test fails.
func Provider(t testing.TB) sandbox.Provider {
	t.Helper()
	provider, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return provider
}
