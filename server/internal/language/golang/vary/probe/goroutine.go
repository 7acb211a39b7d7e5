package probe

import (
	"bytes"
	"runtime"
)

// enter notes that this goroutine runs the test or a subtest. Calls on any other come in no fixed
// order, so they are neither varied nor recorded. What they do shows in the calls that follow.
func enter() {
	mu.Lock()
	defer mu.Unlock()
	if current != nil && plan.Concurrent[current.Test] {
		current.goroutines[goroutineID()] = true
	}
}

func (t *trial) onTestGoroutine() bool {
	return !plan.Concurrent[t.Test] || t.goroutines[goroutineID()]
}

// goroutineID reads "goroutine 17" from the top of a stack trace, which is slow.
func goroutineID() string {
	var top [32]byte
	id, _, _ := bytes.Cut(top[:runtime.Stack(top[:], false)], []byte("["))
	return string(id)
}
