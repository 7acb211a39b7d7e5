// Command driver runs inside a sandbox, where it starts test binaries faster than one Exec for
// each could. It is compiled there by the target's toolchain, so it keeps to old Go.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

const poll = 10 * time.Millisecond

func main() {
	var request wire.Request
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		fail(err)
	}
	out := json.NewEncoder(os.Stdout)
	for name, archive := range request.Archives {
		if err := out.Encode(wire.Reply{Name: name, Output: exportData(archive)}); err != nil {
			fail(err)
		}
	}
	var mu sync.Mutex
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
			idle := release
			if request.Serial {
				idle = func() {}
			}
			reply := run(job, idle)
			release()
			<-alive
			reply.Job = index
			mu.Lock()
			defer mu.Unlock()
			if err := out.Encode(reply); err != nil {
				fail(err)
			}
		}(index, job)
	}
	running.Wait()
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// exportData returns a package's types. Before Go 1.28 they are the first member of an archive,
// whose much larger rest is left behind.
func exportData(name string) []byte {
	const magic, headerSize, sizeFrom, sizeTo = "!<arch>\n", 68, 56, 66
	data, err := os.ReadFile(name)
	if err != nil {
		fail(err)
	}
	if len(data) > headerSize && bytes.HasPrefix(data, []byte(magic)) {
		if size, err := strconv.Atoi(strings.TrimSpace(string(data[sizeFrom:sizeTo]))); err == nil && headerSize+size <= len(data) {
			return data[:headerSize+size]
		}
	}
	return data
}

// run calls idle once the process is only waiting, so that another can have the processor.
func run(job wire.Job, idle func()) (reply wire.Reply) {
	cmd := exec.Command(job.Args[0], job.Args[1:]...)
	cmd.Dir = job.Dir
	cmd.Env = append(os.Environ(), "PATCHLANE_MUTANT="+strconv.Itoa(job.Mutant), "GOTRACEBACK=none", "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if job.Sites > 0 {
		reached := scratchFile(job.Sites)
		cmd.Env = append(cmd.Env, "PATCHLANE_REACHED="+reached.Name())
		defer func() {
			for site, mark := range drain(reached, job.Sites) {
				if mark != 0 {
					reply.Reached = append(reply.Reached, site)
				}
			}
		}()
	}
	if job.OutputBytes > 0 {
		output := scratchFile(0)
		cmd.Stdout = output
		defer func() { reply.Output = drain(output, job.OutputBytes) }()
	}
	if err := cmd.Start(); os.IsNotExist(err) {
		return reply // Its package did not build.
	} else if err != nil {
		fail(err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	tick := time.NewTicker(poll)
	defer tick.Stop()
	var last time.Duration
	for {
		select {
		case err := <-done:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Whatever the test left running.
			reply.Passed = err == nil
			reply.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return reply
		case <-tick.C:
			used, asleep := usage(cmd.Process.Pid)
			if asleep && used == last {
				reply.Idle += poll
			}
			if used > job.CPU || reply.Idle > job.Idle {
				reply.TimedOut = true
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			} else if reply.Idle > 2*poll {
				idle()
			}
			last = used
		}
	}
}

// usage reads a process's processor time, which a busy machine does not inflate. See proc(5).
func usage(pid int) (used time.Duration, asleep bool) {
	const state, userTicks, systemTicks, tick = 0, 11, 12, 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= systemTicks {
		return 0, false
	}
	user, _ := strconv.Atoi(fields[userTicks])
	system, _ := strconv.Atoi(fields[systemTicks])
	return time.Duration(user+system) * tick, fields[state] == "S" && !anyThreadAwake(pid)
}

// anyThreadAwake tells a process that waits for a processor from one that waits for nothing.
func anyThreadAwake(pid int) bool {
	threads, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/stat")
	for _, thread := range threads {
		if stat, _ := os.ReadFile(thread); !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" S")) {
			return true
		}
	}
	return false
}

func scratchFile(size int) *os.File {
	file, err := os.CreateTemp("", "trial")
	if err == nil {
		err = file.Truncate(int64(size))
	}
	if err != nil {
		fail(err)
	}
	return file
}

func drain(file *os.File, limit int) []byte {
	defer os.Remove(file.Name())
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, 0, int64(limit)))
	if err != nil {
		fail(err)
	}
	return data
}
