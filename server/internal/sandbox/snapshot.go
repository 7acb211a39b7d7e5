package sandbox

import (
	"context"
	"errors"
)

// BriefPrefix starts the key of a snapshot that has a Recipe.Lineage, which explains EarlierSuffix too.
const (
	BriefPrefix   = "brief-"
	EarlierSuffix = "-earlier"
)

// ErrSnapshotGone means that a snapshot has left the cache since it was prepared.
var ErrSnapshotGone = errors.New("it is no longer in the cache")

// Recipe says how to build a snapshot from trusted inputs. The snapshot's key covers the
// toolchain and every field but Doing, Inputs and Registries.
type Recipe struct {
	// Name is the folder under SnapshotDir. Steps may write to it; afterwards it is read-only.
	Name string
	// Doing, if set, tells a person who waits what the steps are for, in place of their commands.
	Doing string `json:"-"`
	// Tools are programs, such as "go" or "node", whose installations every sandbox with this
	// snapshot can see. A back end that runs images expects them in Image instead.
	Tools []string
	// AtLeast gives the oldest version that will do, for a tool that can fetch a newer one of itself.
	// The key covers the version that was found instead.
	AtLeast map[string]string `json:"-"`
	Image   string
	// Parents are mounted while the steps run. A sandbox must list them too.
	Parents []Snapshot
	// Key is a digest of whatever in Inputs decides the result: lock files, say.
	Key string
	// Inputs, if set, is the content of WorkDir while the steps run. It is not kept.
	Inputs Archive
	// Steps run in order, and each must exit 0.
	Steps []Command
	// Registries gives the steps the network, with the addresses and certificates of the user's
	// proxies and registries. Those settings are not kept.
	Registries bool
	// FetchOnly promises that the steps run no code of the target's or its dependencies', and that no
	// setting of the target's can send a password elsewhere. Trusted is the operator's word in place
	// of that. Either one adds the user's passwords, and the host's loopback.
	FetchOnly, Trusted bool `json:",omitempty"`
	// Lineage, if set, makes the snapshot a brief one: it serves a single tree, and only the latest
	// few are kept. A back end may show the steps the last one of the same lineage and parents, in the
	// folder whose name has EarlierSuffix added. They must give the same result without it.
	Lineage string `json:",omitempty"`
}

// Snapshot is a prepared, read-only folder with the tools that made it.
type Snapshot struct {
	// ID means something only to the provider that prepared it.
	ID   string
	Name string
	// Toolchain gives the tools' versions, with no host path.
	Toolchain string
}

// Trusting returns a provider that trusts every recipe. Only an operator may ask for that.
func Trusting(provider Provider) Provider { return trusting{provider} }

type trusting struct{ Provider }

func (t trusting) Prepare(ctx context.Context, recipe Recipe, progress func(string)) (Snapshot, error) {
	recipe.Trusted = recipe.Registries
	return t.Provider.Prepare(ctx, recipe, progress)
}
