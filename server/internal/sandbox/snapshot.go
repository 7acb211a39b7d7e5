package sandbox

import "errors"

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
	Image string
	// Parents are mounted while the steps run. A sandbox must list them too.
	Parents []Snapshot
	// Key is a digest of whatever in Inputs decides the result: lock files, say.
	Key string
	// Inputs, if set, is the content of WorkDir while the steps run. It is not kept.
	Inputs Archive
	// Steps run in order, and each must exit 0.
	Steps []Command
	// Registries gives the steps the network, with the user's proxy, certificate and registry
	// settings. Those settings are not kept.
	Registries bool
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
