// Package evidence owns the bundle that lets anyone check a verdict: it writes and signs one,
// checks its hashes and signature, and runs its proof again. It also packs an approved fix.
package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The files of a bundle that Patchlane reads back. Every release must keep reading these names.
const (
	bundleFolder     = "evidence"
	manifestFile     = "manifest.dsse.json"
	signerFile       = "signer.pem"
	incidentFile     = "incident.json"
	reproductionFile = "reproduction.json"
	baseFile         = "base.tar"
	patchFile        = "patch.diff"
	sourceDiffFile   = "source.diff"
	configFile       = "patchlane.yaml"
	heldOutFile      = "held-out.tar"
	dependenciesFile = "dependencies.tar"
)

// ErrSecret means that a credential is in a file that must be kept byte for byte.
var ErrSecret = errors.New("the evidence would hold a credential")

// Contents is what is known about an incident.
type Contents struct {
	// The incident's attempts and the reproduction still have their legs' output.
	Incident     *pb.Incident
	Reproduction *pb.Reproduction
	// Wall is what ListWall gave when the reproducer was frozen. Incidents from before schema 5 have none.
	Wall []byte
	// Base is the pinned tree, before the reproducer's files.
	Base, HeldOut *tree.Tree
	// Config is a patchlane.yaml that is kept outside the tree.
	Config []byte
	// Records are the engineers' prompts, by name.
	Records map[string][]byte
	// IncludeHeldOut adds the held-out tests' source and output, and the prompts of their author.
	IncludeHeldOut bool
	// Dependencies is set by PackDependencies.
	Dependencies []byte
	// Secrets are the installation's credentials, which must not appear.
	Secrets []string
	// Version is Patchlane's own.
	Version string
}

// Write writes the signed bundle as tar.gz. Equal contents and keys give equal bytes.
func Write(w io.Writer, c Contents, signer *Signer) error {
	files, err := layOut(c)
	if err != nil {
		return err
	}
	if err := signer.seal(files, c); err != nil {
		return err
	}
	return files.write(w, bundleFolder, c.Incident.GetCreateTime().AsTime())
}

// Reproducer returns the reproducer as it was frozen, or else as it was reported.
func (c Contents) Reproducer() *pb.Reproducer {
	return cmp.Or(c.Reproduction.GetReproducer(), c.Incident.GetFinding().GetReproducer())
}

// Frozen returns the base with the reproducer's files, which is what a patch applies to.
func (c Contents) Frozen() (*tree.Tree, error) {
	return tree.WithFiles(c.Base, c.Reproducer().GetFiles())
}

// target is the frozen tree under the base's own settings, which a reproducer cannot change.
func (c Contents) target() (*target.Target, error) {
	subject, err := target.New(c.Base, c.Config)
	if err != nil {
		return nil, err
	}
	frozen, err := c.Frozen()
	return subject.WithBase(frozen), err
}

// Approved returns the base with the reproducer and the approved patch, having checked that these
// are the very bytes that were verified and approved.
func (c Contents) Approved() (*tree.Tree, error) {
	in := c.Incident
	if !in.GetDecision().GetApproved() {
		return nil, errors.New("nobody has approved the patch")
	}
	diff := []byte(in.GetPatch().GetDiff())
	if sha256Hex(diff) != in.GetDecision().GetPatchSha256() {
		return nil, errors.New("the stored patch is not the one that was approved")
	}
	frozen, err := c.Frozen()
	if err != nil {
		return nil, err
	}
	patched, err := tree.Apply(frozen, diff)
	if err != nil {
		return nil, fmt.Errorf("the approved patch does not fit its base: %w", err)
	}
	if digest := patched.Digest(); digest != in.GetVerification().GetHashes().GetAfter() || digest != cmp.Or(in.GetDecision().GetTreeSha256(), digest) {
		return nil, errors.New("the patched tree is not the one that was verified and approved")
	}
	return patched, nil
}
