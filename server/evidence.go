package server

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// What checking and repeating a bundle give to commands.
type (
	Inspection = evidence.Inspection
	Repetition = pipeline.Repetition
)

// EvidenceOptions names a bundle and who is trusted to sign one.
type EvidenceOptions struct {
	// Bundle may be "-" for standard input.
	Bundle string
	// Keys are files of public keys. Without any, this installation's own key is trusted.
	Keys []string
	// HeldOut is a folder of the held-out files that the bundle left out.
	HeldOut string
	// Online lets a bundle from a signer who is not trusted fetch its dependencies.
	Online   bool
	Progress func(string)
}

// PublicKey returns, as PEM, the key with which others can check this installation's bundles.
func PublicKey(ctx context.Context, cfg Config) ([]byte, error) {
	key, err := ownKey(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return key.PEM(), nil
}

func ownKey(ctx context.Context, cfg Config) (key evidence.PublicKey, err error) {
	err = withStore(ctx, cfg, func(s *store.Store) error {
		signer, err := loadSigner(ctx, cfg, s)
		if err == nil {
			key = signer.PublicKey
		}
		return err
	})
	return key, err
}

func (o EvidenceOptions) trusted(ctx context.Context, cfg Config) ([]evidence.PublicKey, error) {
	if len(o.Keys) == 0 {
		// Someone who only checks other people's bundles needs no data folder.
		if _, err := os.Stat(cfg.defaultDatabase()); err != nil && cfg.Database == "" && cfg.SigningKeyFile == "" {
			return nil, nil //nolint:nilerr // With no installation there is no key of its own.
		}
		key, err := ownKey(ctx, cfg)
		return []evidence.PublicKey{key}, err
	}
	keys := make([]evidence.PublicKey, len(o.Keys))
	for i, path := range o.Keys {
		encoded, err := os.ReadFile(path)
		if err == nil {
			keys[i], err = evidence.LoadPublicKey(encoded)
		}
		if err != nil {
			return nil, input.Bad(fmt.Errorf("--key %s: %w", path, err))
		}
	}
	return keys, nil
}

// CheckEvidence compares a bundle with its signed manifest.
func CheckEvidence(ctx context.Context, cfg Config, options EvidenceOptions) (*Inspection, error) {
	keys, err := options.trusted(ctx, cfg)
	if err != nil {
		return nil, err
	}
	file, err := input.Open(options.Bundle)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	inspection, err := evidence.Check(file, keys)
	return inspection, input.Bad(err)
}

// RerunEvidence checks a bundle and, if it is intact, repeats its proof in sandboxes with no server.
func RerunEvidence(ctx context.Context, cfg Config, options EvidenceOptions) (*Inspection, *Repetition, error) {
	keys, err := options.trusted(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	file, err := input.Open(options.Bundle)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	bundle, inspection, err := evidence.Open(file, keys)
	if bundle == nil {
		return inspection, nil, input.Bad(err)
	}
	rerun := pipeline.RerunOptions{Online: options.Online || inspection.Trusted, Progress: options.Progress}
	if options.HeldOut != "" {
		if rerun.HeldOut, err = tree.FromDir(options.HeldOut); err != nil {
			return nil, nil, input.Bad(err)
		}
	}
	sandboxes, err := newSandboxProvider(cfg.Sandbox, cfg.CacheDir, cfg.DataDir)
	if err != nil {
		return nil, nil, err
	}
	repetition, err := pipeline.Rerun(ctx, bundle, sandboxes, rerun)
	if errors.Is(err, pipeline.ErrCannotRerun) {
		err = input.Bad(err)
	}
	return inspection, repetition, err
}
