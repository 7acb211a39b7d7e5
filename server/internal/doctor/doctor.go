// Package doctor tries what a run needs of a machine, and says how to mend what is missing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Check is one thing that Patchlane needs of a machine.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Remedy says how to mend a check that failed.
	Remedy string `json:"remedy,omitempty"`
}

// Sandbox starts a real one, and then looks for Go in it.
func Sandbox(ctx context.Context, open func() (sandbox.Provider, error)) []Check {
	provider, err := open()
	if err != nil {
		return []Check{outcome("sandbox", "", err, sandboxRemedy)}
	}
	detail, err := trySandbox(ctx, provider)
	checks := []Check{outcome("sandbox", detail, err, sandboxRemedy)}
	if err != nil {
		return checks
	}
	snapshot, err := provider.Prepare(ctx, sandbox.Recipe{Name: "doctor", Tools: []string{"go"}}, nil)
	return append(checks, outcome("Go in a sandbox", snapshot.Toolchain, err,
		"Install Go (https://go.dev/doc/install) on PATH, readable by all users. The demo and Go targets need it."))
}

const sandboxRemedy = "Check the sandbox settings and the cache folder; docs/sandboxes.md describes both."

// outcome prefers the remedy that an error brings to the general one.
func outcome(name, detail string, err error, remedy string) Check {
	if err == nil {
		return Check{Name: name, OK: true, Detail: detail}
	}
	if unavailable, ok := errors.AsType[*sandbox.Unavailable](err); ok {
		return Check{Name: name, Detail: unavailable.Cause, Remedy: unavailable.Remedy}
	}
	return Check{Name: name, Detail: text.Line(err.Error(), 500), Remedy: remedy}
}

// Folder writes a file in dir.
func Folder(name, dir, remedy string) Check {
	write := func() error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		file, err := os.CreateTemp(dir, "doctor-")
		if err != nil {
			return err
		}
		_, err = file.WriteString("written")
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return outcome(name, dir, write(), remedy)
}

// Git asks git for its version.
func Git(ctx context.Context) Check {
	version, err := exec.CommandContext(ctx, "git", "version").Output()
	return outcome("git", strings.TrimSpace(string(version)), err, "Install git: `sudo apt-get install git`, or your system's equivalent.")
}

// trySandbox runs a command beside a service, which takes the most that a back end is asked for.
func trySandbox(ctx context.Context, provider sandbox.Provider) (string, error) {
	began := time.Now()
	box, err := provider.Create(ctx, sandbox.Spec{Role: "doctor"})
	if err != nil {
		return "", err
	}
	ready := time.Since(began).Round(time.Millisecond)
	result, err := box.Exec(ctx, sandbox.Command{
		Args:    []string{"sh", "-c", "until [ -e served ]; do sleep 0.01; done"},
		Service: &sandbox.Service{Args: []string{"touch", "served"}},
		Timeout: 20 * time.Second,
	})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("a trial command ended with status %d: %s%s", result.ExitCode, result.Stderr, result.ServiceOutput)
	}
	info := box.Info()
	return fmt.Sprintf("%s, ready in %s; %s; %s", info.Backend, ready, info.Network, info.Limits), errors.Join(err, box.Destroy(context.WithoutCancel(ctx)))
}
