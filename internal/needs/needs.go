// Package needs lets a test suite skip when the machine lacks a tool. In CI a skip is a failure.
package needs

import (
	"os"
	"os/exec"
	"testing"
)

// Skip skips the test with a reason, or fails it when CI is set.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI may not skip: %s", reason)
	}
	t.Skip(reason)
}

// Program returns the path of a program on PATH, and calls Skip if there is none.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, name+" is not installed")
	}
	return path
}
