package example

import "time"

const (
	// WritingMemory bounds the runs from which examples are written as tests.
	WritingMemory = 250 << 20
	// writingCalls is how far into a test a call may lie and still be written.
	writingCalls = 600
)

// WritingBatch has three trials for each case, in order: the case as it was found, to know its call, and
// twice from its start in detail.
func WritingBatch(cases []Case, within time.Duration) Batch {
	batch := Batch{Deadline: time.Now().Add(within), MemoryBytes: WritingMemory}
	for _, c := range cases {
		found, detailed := c.Trial, c.Trial
		found.Calls, detailed.Calls, detailed.Detail = c.Call+1, writingCalls, true
		batch.Trials = append(batch.Trials, found, detailed, detailed)
	}
	return batch
}
