// Package wire is what the search, its driver and the instrumented tests say to each other.
package wire

import "time"

// Request is the driver's standard input, as JSON.
type Request struct {
	// Exports names packages whose export data is wanted, among those that a build has linked.
	Exports []string
	// Builds is the folder that holds the go command's work folders.
	Builds string
	Jobs   []Job
	// Serial runs one job at a time, for tests that share a port or a file.
	Serial bool
}

// Job is a test binary's run with one mutant, or with a series of them.
type Job struct {
	Args   []string
	Dir    string
	Mutant int
	// Series, if set, runs its mutants one after another. A new process starts only when a mutant
	// ends the last one.
	Series []int `json:",omitempty"`
	// A mutant is killed once it has computed for CPU or waited for Idle. A busy machine stretches
	// neither.
	CPU, Idle time.Duration
	// Sites is the size of the program.
	Sites int
	// Trace asks for Reply.Reached. Of a series, that describes the last mutant.
	Trace bool `json:",omitempty"`
	// OutputBytes is how much of the standard output to return.
	OutputBytes int `json:",omitempty"`
}

// Reply is one line of the driver's standard output, for a job or a package's export data.
type Reply struct {
	Job       int
	Name      string `json:",omitempty"`
	Passed    bool
	TimedOut  bool `json:",omitempty"`
	CPU, Idle time.Duration
	Reached   []int  `json:",omitempty"`
	Output    []byte `json:",omitempty"`
	// Steps has an entry for each mutant of a series.
	Steps []Step `json:",omitempty"`
}

// Step is how one mutant of a series ran.
type Step struct {
	Passed bool `json:",omitempty"`
	// Digest tells apart what runs of mutant 0 printed. It is zero where the process ended first.
	Digest uint64 `json:",omitempty"`
}

// A test process shares a file with the driver, so that its marks outlive a panic or a kill. The
// file holds the current mutant and the steps begun, as little-endian numbers of four bytes, and then
// a byte for each site.
const (
	BoardVariable = "PATCHLANE_BOARD"
	StepAt        = 4
	MarksAt       = 8
)

// SeriesVariable holds a series' mutants, with spaces between. StepMark is printed before each.
const (
	SeriesVariable = "PATCHLANE_SERIES"
	StepMark       = "\n\x00patchlane step\n"
)
