package main

import (
	"bytes"
	"hash/fnv"
	"regexp"
	"strconv"

	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

const maxSeriesOutput = 16 << 20

// runSeries starts the binary again after each mutant that ends it.
func runSeries(job wire.Job, idle func()) (reply wire.Reply) {
	args := job.Args[:len(job.Args):len(job.Args)]
	job.OutputBytes = maxSeriesOutput
	for len(job.Series) > 0 {
		// The extra round prints the mark that ends the last step.
		job.Args = append(args, "-test.count="+strconv.Itoa(len(job.Series)+1))
		process := run(job, idle)
		reply.CPU, reply.Idle, reply.Reached = reply.CPU+process.CPU, reply.Idle+process.Idle, process.Reached
		printed := bytes.Split(process.Output, []byte(wire.StepMark))[1:]
		for ; len(printed) > 1 && len(job.Series) > 0; printed = printed[1:] {
			reply.Steps, job.Series = append(reply.Steps, readStep(printed[0], job.Series[0])), job.Series[1:]
		}
		if len(job.Series) > 0 {
			reply.Steps, job.Series = append(reply.Steps, wire.Step{}), job.Series[1:]
		}
	}
	return reply
}

// volatile matches what differs between two runs of the same code: addresses, times of day,
// durations, ports and the names of temporary folders.
var volatile = regexp.MustCompile(`0x[0-9a-f]+|\d\d:\d\d:\d\d\S*( \S+ \S+ m=\S+)?|[\d.]+[nµm]?s\b|(127\.0\.0\.1|localhost|\]):\d+|/tmp/[^/\s]+`)

func readStep(printed []byte, mutant int) wire.Step {
	step := wire.Step{Passed: !bytes.Contains(printed, []byte("--- FAIL: "))}
	if mutant == 0 {
		digest := fnv.New64a()
		digest.Write(volatile.ReplaceAll(printed, nil))
		step.Digest = digest.Sum64()
	}
	return step
}
