package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

const poll = 10 * time.Millisecond

// run starts one process. It calls idle once that is only waiting, so that another can have the processor.
func run(job wire.Job, idle func()) (reply wire.Reply) {
	board := scratchFile()
	defer discard(board)
	marks := make([]byte, wire.MarksAt+job.Sites)
	binary.LittleEndian.PutUint32(marks, uint32(job.Mutant))
	_, err := board.Write(marks)
	check(err)

	cmd := exec.Command(job.Args[0], job.Args[1:]...)
	cmd.Dir = job.Dir
	cmd.Env = append(os.Environ(), wire.BoardVariable+"="+board.Name(), "GOTRACEBACK=none", "GORACE=atexit_sleep_ms=0",
		wire.SeriesVariable+"="+strings.Trim(fmt.Sprint(job.Series), "[]"))
	if job.Series != nil {
		// Handing a short test from thread to thread costs more than the test.
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if job.OutputBytes > 0 {
		output := scratchFile()
		defer discard(output)
		cmd.Stdout = output
		defer func() { reply.Output = read(output, 0, job.OutputBytes) }()
	}
	if err := cmd.Start(); os.IsNotExist(err) {
		return reply // Its package did not build.
	} else if err != nil {
		check(err)
	}
	reply = watch(cmd, job, board, idle)
	if job.Trace {
		for site, mark := range read(board, wire.MarksAt, job.Sites) {
			if mark != 0 {
				reply.Reached = append(reply.Reached, site)
			}
		}
	}
	return reply
}

// watch waits for a process, and kills it when one mutant passes the job's limits.
func watch(cmd *exec.Cmd, job wire.Job, board *os.File, idle func()) (reply wire.Reply) {
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	tick := time.NewTicker(poll)
	defer tick.Stop()
	var step []byte
	var last, usedBefore, idleBefore time.Duration
	for {
		select {
		case err := <-done:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Whatever the test left running.
			reply.Passed = err == nil
			reply.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return reply
		case <-tick.C:
			used, asleep := usage(cmd.Process.Pid)
			if now := read(board, wire.StepAt, 4); !bytes.Equal(now, step) {
				step, usedBefore, idleBefore = now, last, reply.Idle
			} else if asleep && used == last && !anyThreadAwake(cmd.Process.Pid) {
				reply.Idle += poll
			}
			if used-usedBefore > job.CPU || reply.Idle-idleBefore > job.Idle {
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
	return time.Duration(user+system) * tick, fields[state] == "S"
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

func scratchFile() *os.File {
	file, err := os.CreateTemp("", "trial")
	check(err)
	return file
}

func read(file *os.File, from, limit int) []byte {
	data, err := io.ReadAll(io.NewSectionReader(file, int64(from), int64(limit)))
	check(err)
	return data
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}
