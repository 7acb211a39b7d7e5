package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/stored"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Bundle is an intact bundle, read back. Only Open makes one.
type Bundle struct {
	contents     Contents
	patch        []byte
	dependencies *tree.Tree
}

// Contents returns what the bundle records.
func (b *Bundle) Contents() Contents { return b.contents }

// Patch returns the diff that the manifest names, or nil.
func (b *Bundle) Patch() []byte { return b.patch }

// Sandboxes returns a provider that takes the bundle's own dependencies, and fetches others only if online.
func (b *Bundle) Sandboxes(provider sandbox.Provider, online bool) sandbox.Provider {
	return withPacked(provider, b.dependencies, online)
}

// Open checks a bundle and reads what a re-run needs. The Bundle is nil unless it is intact.
func Open(r io.Reader, trusted []PublicKey) (*Bundle, *Inspection, error) {
	wanted := []string{incidentFile, reproductionFile, baseFile, patchFile, configFile, heldOutFile, dependenciesFile}
	inspection, files, err := inspect(r, trusted, func(name string) bool { return slices.Contains(wanted, name) })
	if err != nil || !inspection.Intact() {
		return nil, inspection, err
	}
	b := &Bundle{patch: files[patchFile], contents: Contents{Incident: &pb.Incident{}, Config: files[configFile]}}
	err = lenientJSON.Unmarshal(files[incidentFile], b.contents.Incident)
	stored.CompleteIncident(b.contents.Incident)
	if data, ok := files[reproductionFile]; ok {
		b.contents.Reproduction = &pb.Reproduction{}
		err = errors.Join(err, lenientJSON.Unmarshal(data, b.contents.Reproduction))
	}
	for name, into := range map[string]**tree.Tree{baseFile: &b.contents.Base, heldOutFile: &b.contents.HeldOut, dependenciesFile: &b.dependencies} {
		if data, ok := files[name]; ok && err == nil {
			*into, err = tree.FromTar(bytes.NewReader(data))
		}
	}
	// What is run again must be what the summary and the manifest speak of.
	if err == nil && (b.contents.Base.Digest() != inspection.Claim.BaseSHA256 || b.patch != nil && sha256Hex(b.patch) != inspection.Claim.PatchSHA256) {
		err = errors.New("its source or its patch is not the one that its manifest names")
	}
	if err != nil {
		return nil, inspection, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return b, inspection, nil
}
