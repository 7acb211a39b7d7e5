package needs

import (
	"os/exec"
	"sync"
	"testing"
)

var reachesPythonIndex = sync.OnceValue(func() bool {
	return exec.Command("python3", "-m", "pip", "index", "versions", "--retries=0", "--timeout=10", "pytest").Run() == nil
})

// PythonIndex calls Skip unless there is a python3 whose pip reaches its index.
func PythonIndex(t testing.TB) {
	t.Helper()
	Program(t, "python3")
	if !reachesPythonIndex() {
		Skip(t, "pip cannot reach its index")
	}
}
