// Package golang runs Go tests. It links each package's tests once, runs the binaries itself, and
// believes a pass only from a test that says so from the inside.
package golang

import (
	"path"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Runner is the language.Runner for one Go tree.
type Runner struct {
	base     *tree.Tree
	config   *config.Config
	settings *settings
	layout   *layout
}

var _ language.Runner = (*Runner)(nil)

// NewRunner reads the base's modules and packages.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	layout, err := readLayout(base, "")
	if err != nil {
		return nil, err
	}
	return &Runner{base: base, config: cfg, settings: config.SettingsOf[settings](cfg), layout: layout}, nil
}

// Env points the go command at the snapshots, and keeps it off the network. Paths are the same in
// every sandbox, so caches hold without -trimpath, which would break tests that find their data
// through runtime.Caller.
func (r *Runner) Env() []string {
	return append(r.env(r.flags()), "GOPROXY=off", "GOSUMDB=off", "GOCACHEPROG="+cacheProgram)
}

// env holds the settings that decide what the compiler makes, which every layer must share.
func (r *Runner) env(flags []string) []string {
	// The last keeps each go command from starting a telemetry process.
	env := []string{"GOFLAGS=" + strings.Join(flags, " "), "GOTOOLCHAIN=local", "GOMODCACHE=" + depsDir + "/mod", "GO_TELEMETRY_CHILD=2"}
	for _, setting := range r.config.Env {
		if strings.HasPrefix(setting, "CGO_") || strings.HasPrefix(setting, "GOEXPERIMENT=") {
			env = append(env, setting)
		}
	}
	return env
}

// stdFlags are the flags that change how the standard library is compiled.
func (r *Runner) stdFlags() []string {
	return append([]string{"-buildvcs=false"}, r.settings.raceFlags()...)
}

// depsFlags adds those that change how dependencies are compiled.
func (r *Runner) depsFlags() []string {
	return append([]string{"-buildvcs=false"}, r.settings.flags()...)
}

func (r *Runner) flags() []string {
	if r.layout.invented {
		return append(r.depsFlags(), "-overlay="+depsDir+"/overlay.json")
	}
	return r.depsFlags()
}

// ID names a test: its package's folder, "." for the root, then a colon and the name that go test prints.
func ID(dir, name string) string { return dir + ":" + name }

// SplitID undoes ID.
func SplitID(id string) (dir, name string) {
	dir, name, _ = strings.Cut(id, ":")
	return dir, name
}

// Match accepts "TestName" or "TestName/sub test", alone or after the package's folder, import
// path or last element and any of ":", ".", "/" or a space.
func (r *Runner) Match(name, id string) bool {
	dir, test := SplitID(id)
	function, _, _ := strings.Cut(test, "/")
	meant, ok := r.layout.resolve(name, dir, function)
	return ok && meant == test
}

// resolve returns the test that a user's name means, if it is this function or one of its subtests.
func (l *layout) resolve(name, dir, function string) (string, bool) {
	for offset := 0; ; offset++ {
		found := strings.Index(name[offset:], function)
		if found < 0 || function == "" {
			return "", false
		}
		offset += found
		qualifier, rest := name[:offset], name[offset+len(function):]
		if (rest == "" || rest[0] == '/') && l.qualifies(qualifier, dir) {
			return function + printedName(rest), true
		}
	}
}

func (l *layout) qualifies(qualifier, dir string) bool {
	if qualifier == "" {
		return true
	}
	if !strings.ContainsAny(qualifier[len(qualifier)-1:], ":./ ") {
		return false
	}
	qualifier = path.Clean(strings.TrimRight(qualifier[:len(qualifier)-1], ":"))
	if qualifier == dir {
		return true
	}
	if l.packages[qualifier] != nil {
		return false
	}
	if folder := path.Dir(qualifier); l.packages[folder] != nil && isTestFile(qualifier) {
		return folder == dir
	}
	return strings.HasSuffix("/"+l.importPath(dir), "/"+qualifier)
}
