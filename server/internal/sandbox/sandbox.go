// Package sandbox is the only place where a target's code runs. It defines what a back end must
// offer and carries no host path, so that a remote back end fits it too.
package sandbox

import (
	"context"
	"errors"
	"io"
	"time"
)

// The folders that every sandbox has. Fixed paths keep build caches valid from one to the next.
const (
	// WorkDir holds the tree, and is where commands start.
	WorkDir = "/work"
	// ScratchDir holds build output and reports, outside the tree.
	ScratchDir = "/scratch"
	// HomeDir is $HOME. /tmp is private and writable too.
	HomeDir = "/scratch/home"
	// SharedMemoryDir is writable too, though Put and Get do not reach it.
	SharedMemoryDir = "/dev/shm"
	// SnapshotDir holds each snapshot, read-only, in a folder named by its Recipe.Name.
	SnapshotDir = "/snapshot"
)

// ErrUnavailable means that isolation cannot be had. The wrapping error gives the remedy.
var ErrUnavailable = errors.New("no sandbox is available")

// Unavailable is ErrUnavailable with its cause and its remedy apart.
type Unavailable struct{ Cause, Remedy string }

func (u *Unavailable) Error() string {
	return ErrUnavailable.Error() + ": " + u.Cause + "\n" + u.Remedy
}
func (u *Unavailable) Unwrap() error { return ErrUnavailable }

// Provider makes sandboxes and the snapshots that they start from.
type Provider interface {
	// Prepare returns the recipe's snapshot, building it only if no process has done so before.
	// It is the only step that may use the network. progress may be nil.
	Prepare(ctx context.Context, recipe Recipe, progress func(line string)) (Snapshot, error)
	Create(ctx context.Context, spec Spec) (Sandbox, error)
	// Sweep destroys the sandboxes whose creating process has died, and returns their ids.
	Sweep(ctx context.Context) ([]string, error)
	// Remove destroys a sandbox that any process made with this configuration. It returns nil once
	// the sandbox is gone, also if it never existed.
	Remove(ctx context.Context, id string) error
}

// Sandbox has private loopback, no other network and none of the host's environment. Files last
// from one Exec to the next; processes do not. Its methods may be called concurrently.
type Sandbox interface {
	Info() Info
	// Put unpacks a tar into dir, replacing the files that it names.
	Put(ctx context.Context, dir string, tar io.Reader) error
	// Exec returns an error only when the command could not be run or watched. A command that
	// fails, is not found or passes a limit is a Result.
	Exec(ctx context.Context, cmd Command) (Result, error)
	// Get writes a folder's contents, or one file under its base name, as a tar. It follows no
	// symbolic link, and a missing path is fs.ErrNotExist.
	Get(ctx context.Context, path string, tar io.Writer) error
	// List maps the path of each folder and of everything in it to a stamp, or to "" where none was
	// asked for and for a folder. It follows no symbolic link, and leaves out a folder that is missing.
	List(ctx context.Context, listing Listing) (map[string]string, error)
	// Destroy returns nil only once the sandbox is gone. It can be repeated.
	Destroy(ctx context.Context) error
}

// Listing says what to list.
type Listing struct {
	// Dirs lie in the writable folders, or are SharedMemoryDir.
	Dirs []string
	// Stamps asks for a value that changes whenever its file does, and that no command can put back.
	Stamps bool
	// Skip is a name to leave out wherever it occurs, with all below it.
	Skip string
}

// Archive is a set of files that a back end may cache by its digest.
type Archive interface {
	Digest() string
	WriteTar(w io.Writer) error
}

// Spec describes a sandbox.
type Spec struct {
	// Role says what it is for, such as "engineer" or "verifier".
	Role string
	// Secret keeps its commands' output out of the timeline.
	Secret    bool
	Snapshots []Snapshot
	// Files, if set, is the first content of WorkDir.
	Files  Archive
	Limits Limits
}

// Info is the isolation that really applies, in words for the evidence.
type Info struct {
	ID      string
	Backend string
	Network string
	Limits  string
}

// Limits bounds a sandbox. A zero field takes its value from DefaultLimits.
type Limits struct {
	// Time and OutputBytes bound each command.
	Time        time.Duration
	OutputBytes int64
	MemoryBytes int64
	DiskBytes   int64
	Processes   int
}

// DefaultLimits fit the suite of a large repository.
var DefaultLimits = Limits{
	Time:        10 * time.Minute,
	OutputBytes: 64 << 20,
	MemoryBytes: 4 << 30,
	DiskBytes:   8 << 30,
	Processes:   2048,
}

// Command is a program run directly, with no shell.
type Command struct {
	Args []string
	// Dir defaults to WorkDir.
	Dir string
	// Env holds KEY=VALUE pairs, added to HOME, LANG, TMPDIR and a PATH with the snapshots' tools.
	Env   []string
	Stdin []byte
	// Timeout defaults to the sandbox's time limit.
	Timeout time.Duration
	// Keep, if set, lets the command print any amount, as tests do. Result has each line of either
	// stream that Keep accepts, and both ends of the text between them, and only that counts against
	// Limits.OutputBytes. Keep sees a very long line in pieces, and may be called concurrently.
	Keep func(line []byte) bool `json:"-"`
	// Yields asks for a low priority, where the command shares this process's processors.
	Yields bool `json:"-"`
	// Service, if set, starts first on the same loopback and is killed when the command ends.
	// Where the back end can, the two see nothing of each other's processes.
	Service *Service
}

// KeepEnds is a Command.Keep for output that only people read.
func KeepEnds([]byte) bool { return false }

// Service is a server that runs beside one command.
type Service struct {
	Args []string
	Dir  string
	Env  []string
	// Hidden lists folders under ScratchDir that the service must neither read nor change.
	Hidden []string
}

// Result is how a command ended.
type Result struct {
	// ExitCode is 127 when the program was not found, and 128 plus the signal that ended it.
	ExitCode int
	Stdout   []byte
	Stderr   []byte
	// ServiceOutput is what Command.Service printed.
	ServiceOutput []byte
	// Exceeded names the limit that stopped the command, if one did.
	Exceeded Limit
	Duration time.Duration
}

// Limit names one of Limits.
type Limit string

// The limits that can stop a command.
const (
	LimitTime      Limit = "time"
	LimitOutput    Limit = "output"
	LimitMemory    Limit = "memory"
	LimitDisk      Limit = "disk"
	LimitProcesses Limit = "processes"
)
