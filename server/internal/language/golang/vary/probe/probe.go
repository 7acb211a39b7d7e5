// Package probe is copied into a target's module, where instrumented code calls it. It runs trials,
// swaps inputs and writes the records that package example describes. It imports only what nearly
// every test binary links, and the target's toolchain compiles it, so it keeps to Go 1.22.
package probe

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

type value struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

type change struct {
	Site string
	Nth  int
	To   value
}

// trial is one run of one test. Its unexported fields are guarded by mu.
type trial struct {
	Test    string
	Changes []change
	Calls   int
	Timeout int `json:"timeout_ms"`
	Detail  bool

	started   time.Time
	recording bool
	recorded  int
	failures  int
	// visits counts the calls made at each site, and latest holds the last.
	visits map[int]int
	latest map[int]*call
	undo   []func()
	// goroutines holds the ids of those that run the test and its subtests.
	goroutines map[string]bool
}

func (t *trial) full() bool { return t.recorded >= t.Calls }

type object = map[string]any

var (
	plan  wire.Plan
	tests = map[string]func(*testing.T){}

	mu      sync.Mutex
	current *trial
	records *bufio.Writer
)

// Register makes a test known by its name.
func Register(name string, test func(*testing.T)) { tests[name] = test }

// Main runs the trials.
func Main() {
	var trials []*trial
	readJSON(wire.PlanVariable, &plan)
	readJSON("PATCHLANE_TRIALS", &trials)
	file, err := os.OpenFile(os.Getenv("PATCHLANE_RECORD"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(err)
	records = bufio.NewWriter(file)
	memory, err := strconv.ParseUint(os.Getenv("PATCHLANE_MEMORY"), 10, 64)
	check(err)
	// A stack doubles by being copied, so this is the most that fits in the memory.
	debug.SetMaxStack(int(memory / 3 * 2))
	debug.SetMemoryLimit(int64(memory))
	go watch(memory)
	for index, next := range trials {
		next.run(index)
	}
}

func (t *trial) run(index int) {
	t.started, t.recording = time.Now(), len(t.Changes) == 0 || t.Detail
	t.visits, t.latest, t.goroutines = map[int]int{}, map[int]*call{}, map[string]bool{}
	mu.Lock()
	current = t
	write(object{"start": index})
	check(records.Flush())
	mu.Unlock()

	// Unlike a subtest, this leaves the test its own name, by which it may find its files.
	everything := func(string, string) (bool, error) { return true, nil }
	if test := tests[t.Test]; test != nil {
		testing.RunTests(everything, []testing.InternalTest{{Name: t.Test, F: surviving(test)}})
	}

	mu.Lock()
	defer mu.Unlock()
	t.end("")
	for i := len(t.undo) - 1; i >= 0; i-- {
		t.undo[i]()
	}
	t.visits, t.latest, t.undo = nil, nil, nil
}

func (t *trial) end(outcome string) {
	write(object{"end": object{"micros": time.Since(t.started).Microseconds(), "outcome": outcome}})
	check(records.Flush())
	current = nil
}

// watch ends the process when a trial takes too long or too much memory.
func watch(memory uint64) {
	var stats runtime.MemStats
	for range time.Tick(20 * time.Millisecond) {
		runtime.ReadMemStats(&stats)
		mu.Lock()
		switch t := current; {
		case t == nil:
		case stats.HeapAlloc > memory:
			t.end("exhausted")
			os.Exit(1)
		case time.Since(t.started) > time.Duration(t.Timeout)*time.Millisecond:
			t.end("hung")
			os.Exit(1)
		}
		mu.Unlock()
	}
}

// write must be called with mu held.
func write(record object) { check(json.NewEncoder(records).Encode(record)) }

func readJSON(variable string, into any) {
	data, err := os.ReadFile(os.Getenv(variable))
	check(err)
	check(json.Unmarshal(data, into))
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
