package probe

import (
	"fmt"
	"runtime"
	"strings"
)

// readPanic tells a crash from a panic that the tree raises on purpose, and from one in a test's own
// code. It must be called by the function that recovered the panic.
func readPanic(panicked any) (outcome, result, where string) {
	result = "panic: " + steady(strings.TrimPrefix(fmt.Sprint(panicked), "runtime error: "))
	_, byRuntime := panicked.(runtime.Error)
	for depth, frame := range panicFrames() {
		name, inTree := strings.CutPrefix(frame.File, plan.Root+"/")
		switch {
		case !inTree || strings.Contains("/"+name, "/vendor/"):
		case strings.HasSuffix(name, "_test.go") || strings.Contains(name, "patchlaneprobe/"):
			return "errored", result, ""
		case depth == 0 && !byRuntime:
			return "errored", result, ""
		default:
			return "crashed", result, fmt.Sprint(name, ":", frame.Line)
		}
	}
	return "errored", result, ""
}

// panicFrames returns the stack of the first panic, innermost first. Any later ones only pass it on.
func panicFrames() (stack []runtime.Frame) {
	counters := make([]uintptr, 256)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		stack = append(stack, frame)
		// log.Panic only raises what its caller asks for.
		if frame.Function == "runtime.gopanic" || len(stack) == 1 && strings.HasPrefix(frame.Function, "log.") {
			stack = nil
		}
	}
	return stack
}
