// Package daytona runs sandboxes on Daytona's machines, through a small client of its HTTP API.
// Daytona's agent answers anyone on a machine's loopback, so each command runs under bubblewrap
// there too.
package daytona

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
)

// The labels on each machine.
const (
	ownerLabel = "patchlane.owner"
	roleLabel  = "patchlane.role"
)

// Options configures a Provider. Nothing is read from the environment.
type Options struct {
	// URL defaults to Daytona's cloud.
	URL string
	Key string
	// Region defaults to the account's.
	Region string
	// Image is for targets that name none. It defaults to their tools' official image.
	Image string
	// CPUs, MemoryGiB and DiskGiB size each machine. They default to 2, 2 and 5.
	CPUs, MemoryGiB, DiskGiB int
	// CacheDir holds snapshots' files, which are sent to each machine that uses them.
	CacheDir   string
	CacheBytes int64
}

// Provider is the Daytona back end.
type Provider struct {
	options   Options
	client    *client
	owner     string
	claims    cache.Claims
	snapshots *cache.Snapshots[layer]
}

var _ sandbox.Provider = (*Provider)(nil)

// New does not call Daytona.
func New(options Options) (*Provider, error) {
	options.URL = strings.TrimSuffix(cmp.Or(options.URL, "https://app.daytona.io/api"), "/")
	options.CPUs, options.MemoryGiB, options.DiskGiB = cmp.Or(options.CPUs, 2), cmp.Or(options.MemoryGiB, 2), cmp.Or(options.DiskGiB, 5)
	if err := checkAddress(options.URL); err != nil {
		return nil, err
	}
	if options.Key == "" {
		return nil, &sandbox.Unavailable{Cause: "there is no Daytona API key", Remedy: "Set DAYTONA_API_KEY."}
	}
	dir, owner, err := remote.Home(options.CacheDir, "daytona", options.URL)
	if err != nil {
		return nil, err
	}
	return &Provider{
		options:   options,
		client:    &client{url: options.URL, key: options.Key, pause: 100 * time.Millisecond},
		owner:     owner,
		claims:    cache.Claims{Dir: filepath.Join(dir, "sandboxes")},
		snapshots: cache.NewSnapshots[layer](dir, options.CacheBytes),
	}, nil
}

// Create implements sandbox.Provider.
func (p *Provider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	image := remote.Image(sandbox.Recipe{}, p.snapshots.Last(spec.Snapshots).Image, p.options.Image)
	b, err := p.open(ctx, spec, purpose{image: image})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Sweep implements sandbox.Provider. Daytona's list lags, so it only adds to our own record: the
// machines that we lost that record of.
func (p *Provider) Sweep(ctx context.Context) ([]string, error) {
	swept, failed := p.claims.Sweep(ctx, p.Remove)
	labels, _ := json.Marshal(map[string]string{ownerLabel: p.owner})
	for query := (url.Values{"labels": {string(labels)}, "limit": {"200"}}); ; {
		var page struct {
			Items      []machine
			NextCursor string
		}
		if err := p.client.api(ctx, http.MethodGet, "/sandbox?"+query.Encode(), nil, &page); err != nil {
			return swept, errors.Join(failed, err)
		}
		for _, listed := range page.Items {
			id := strings.TrimPrefix(listed.Name, namePrefix)
			if _, err := os.Stat(p.claims.Path(id)); !errors.Is(err, fs.ErrNotExist) || !sandbox.IsID(id) || listed.Labels[ownerLabel] != p.owner {
				continue
			}
			existed, err := p.deleteMachine(ctx, listed.ID)
			if failed = errors.Join(failed, err); existed && err == nil && !slices.Contains(swept, id) {
				swept = append(swept, id)
			}
		}
		if page.NextCursor == "" || page.NextCursor == query.Get("cursor") {
			return swept, failed
		}
		query.Set("cursor", page.NextCursor)
	}
}

// Remove implements sandbox.Provider.
func (p *Provider) Remove(ctx context.Context, id string) error {
	if !sandbox.IsID(id) {
		return nil
	}
	// Daytona's own id still finds a machine that has given up its name on the way out.
	known, _ := os.ReadFile(p.recordOf(id))
	if _, err := p.deleteMachine(ctx, cmp.Or(string(known), namePrefix+id)); err != nil {
		return err
	}
	return os.RemoveAll(p.claims.Path(id))
}

func (p *Provider) recordOf(id string) string { return filepath.Join(p.claims.Path(id), "machine") }
