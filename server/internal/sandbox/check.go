package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// TempDir is $TMPDIR.
const TempDir = "/tmp"

// WritableDirs are the folders whose files last from one command to the next.
var WritableDirs = []string{WorkDir, ScratchDir, TempDir}

var (
	// ErrDestroyed is the answer of a sandbox after Destroy.
	ErrDestroyed = errors.New("the sandbox was destroyed")
	// ErrToolMissing means that one of Recipe.Tools is not installed where the back end looks.
	ErrToolMissing = errors.New("a tool is missing")
)

var variableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=`) })

// NewID returns a name that no other sandbox has.
func NewID() string { return "sb-" + strings.ToLower(rand.Text()[:16]) }

// IsID reports whether NewID could have made id, which is then safe in a path or address.
func IsID(id string) bool {
	random, ok := strings.CutPrefix(id, "sb-")
	return ok && len(random) == 16 && strings.Trim(random, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Filled returns the limits with a default in place of each zero.
func (l Limits) Filled() Limits {
	return Limits{
		Time:        cmp.Or(l.Time, DefaultLimits.Time),
		OutputBytes: cmp.Or(l.OutputBytes, DefaultLimits.OutputBytes),
		MemoryBytes: cmp.Or(l.MemoryBytes, DefaultLimits.MemoryBytes),
		DiskBytes:   cmp.Or(l.DiskBytes, DefaultLimits.DiskBytes),
		Processes:   cmp.Or(l.Processes, DefaultLimits.Processes),
	}
}

// Describe puts the limits into words for Info. by names what holds memory and processes to theirs.
func (l Limits) Describe(by string) string {
	return fmt.Sprintf("%s and %s of output a command; %s of memory and %d processes, by %s; %s of disk, by a watchdog",
		l.Time, Size(l.OutputBytes), Size(l.MemoryBytes), l.Processes, by, Size(l.DiskBytes))
}

// Size spells a number of bytes as a limit is usually written.
func Size(bytes int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if size := int64(1) << (30 - 10*i); bytes >= size && bytes%size == 0 {
			return fmt.Sprintf("%d %s", bytes/size, unit)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// Split returns the writable folder that holds an absolute path, and the path within it, which is
// "." for the folder itself. Put and Get reach nothing else.
func Split(name string) (root, within string, err error) {
	clean := path.Clean(name)
	for _, root := range WritableDirs {
		if clean == root {
			return root, ".", nil
		}
		if within, ok := strings.CutPrefix(clean, root+"/"); ok {
			return root, within, nil
		}
	}
	return "", "", fmt.Errorf("%q is not under %s, %s or %s", name, WorkDir, ScratchDir, TempDir)
}

// Check refuses a command that no back end can run as written.
func (c Command) Check() error {
	if err := checkProgram(c.Args, c.Dir, c.Env); err != nil {
		return err
	}
	if c.Service == nil {
		return nil
	}
	for _, hidden := range c.Service.Hidden {
		if root, within, _ := Split(hidden); root != ScratchDir || within == "." {
			return fmt.Errorf("the hidden folder %q is not under %s", hidden, ScratchDir)
		}
	}
	if err := checkProgram(c.Service.Args, c.Service.Dir, c.Service.Env); err != nil {
		return fmt.Errorf("service: %w", err)
	}
	return nil
}

// Covers returns the hidden folders that lie in no other, and the folders between them and
// ScratchDir, parents first. Those must not be renamed either.
func (s *Service) Covers() (hidden, above []string) {
	clean := make([]string, len(s.Hidden))
	for i, dir := range s.Hidden {
		clean[i] = path.Clean(dir)
	}
	slices.Sort(clean)
	for _, dir := range clean {
		if slices.ContainsFunc(hidden, func(outer string) bool { return strings.HasPrefix(dir+"/", outer+"/") }) {
			continue
		}
		hidden = append(hidden, dir)
		for dir = path.Dir(dir); len(dir) > len(ScratchDir); dir = path.Dir(dir) {
			above = append(above, dir)
		}
	}
	slices.Sort(above)
	return hidden, slices.Compact(above)
}

// Stopped returns the result of a command that passed limit, if limit is set. That is never a success.
func (r Result) Stopped(limit Limit) Result {
	if r.Exceeded = limit; limit != "" && r.ExitCode == 0 {
		r.ExitCode = 137
	}
	return r
}

func checkProgram(args []string, dir string, env []string) error {
	if len(args) == 0 || args[0] == "" {
		return errors.New("the command names no program")
	}
	for _, word := range slices.Concat(args, env, []string{dir}) {
		if strings.ContainsRune(word, 0) {
			return errors.New("the command holds a NUL byte")
		}
	}
	for _, pair := range env {
		if !variableName().MatchString(pair) {
			name, _, _ := strings.Cut(pair, "=")
			return fmt.Errorf("the variable %q must be written NAME=VALUE, with letters, digits and _ in its name", name)
		}
	}
	return nil
}
