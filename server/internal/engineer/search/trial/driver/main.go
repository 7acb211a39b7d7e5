// Command driver runs inside a sandbox, where it starts test binaries faster than one Exec for
// each could. It is compiled there by the target's toolchain, so it keeps to old Go.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

func main() {
	var request wire.Request
	check(json.NewDecoder(os.Stdin).Decode(&request))
	var mu sync.Mutex
	out := json.NewEncoder(os.Stdout)
	answer := func(reply wire.Reply) {
		mu.Lock()
		defer mu.Unlock()
		check(out.Encode(reply))
	}
	readExports(request, answer)
	runJobs(request, answer)
}

// runJobs keeps each processor busy with one job, and lets those that only wait overlap.
func runJobs(request wire.Request, answer func(wire.Reply)) {
	var running sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	if request.Serial {
		workers = 1
	}
	busy, alive := make(chan bool, workers), make(chan bool, 8*workers)
	for index, job := range request.Jobs {
		alive <- true
		busy <- true
		running.Add(1)
		go func(index int, job wire.Job) {
			defer running.Done()
			var once sync.Once
			release := func() { once.Do(func() { <-busy }) }
			idle, start := release, run
			if request.Serial {
				idle = func() {}
			}
			if job.Series != nil {
				start = runSeries
			}
			reply := start(job, idle)
			release()
			<-alive
			reply.Job = index
			answer(reply)
		}(index, job)
	}
	running.Wait()
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
