// Package wire is what the search and its driver say to each other, as JSON.
package wire

import "time"

// Request is the driver's standard input.
type Request struct {
	// Archives maps import paths to compiled packages, whose export data is wanted.
	Archives map[string]string
	Jobs     []Job
	// Serial runs one job at a time, for tests that share a port or a file.
	Serial bool
}

// Job is one fresh process of a test binary.
type Job struct {
	Args   []string
	Dir    string
	Mutant int
	// The process is killed once it has computed for CPU or waited for Idle. A busy machine
	// stretches neither.
	CPU, Idle time.Duration
	// Sites, if set, is the size of the program, and asks for Reply.Reached.
	Sites int
	// OutputBytes is how much of the standard output to return.
	OutputBytes int
}

// Reply is one line of the driver's standard output, for a job or an archive.
type Reply struct {
	Job       int
	Name      string `json:",omitempty"`
	Passed    bool
	TimedOut  bool `json:",omitempty"`
	CPU, Idle time.Duration
	Reached   []int  `json:",omitempty"`
	Output    []byte `json:",omitempty"`
}
