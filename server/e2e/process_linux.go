package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

// Settings are keys of the configuration file.
type Settings map[string]any

// Process is `patchlane serve`, which a test can kill, pause and start again on the same port.
type Process struct {
	*servertest.Server
	t        testing.TB
	Settings Settings
	file     string
	Cmd      *exec.Cmd
}

// StartProcess serves a database, by default with the span module as its target.
func StartProcess(t testing.TB, database string, more Settings) *Process {
	t.Helper()
	p := NewProcess(t, database, more)
	p.Start()
	p.attach()
	return p
}

func NewProcess(t testing.TB, database string, more Settings) *Process {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Succeed(t, err, free.Close())
	defaults := servertest.Config(t)
	p := &Process{t: t, file: filepath.Join(t.TempDir(), "server.yaml"), Settings: Settings{
		"listen": free.Addr().String(), "database": database, "data_dir": defaults.DataDir, "cache_dir": defaults.CacheDir,
		"log_level": "error", "examples": 0, "targets": OneTarget("span", servertest.Folder(t, SpanModule)),
	}}
	maps.Copy(p.Settings, more)
	t.Cleanup(p.Kill)
	return p
}

func OneTarget(name, dir string) Settings { return Settings{name: Settings{"path": dir}} }

func (p *Process) url() string { return fmt.Sprint("http://", p.Settings["listen"]) }

func (p *Process) attach() {
	cfg, err := server.LoadConfig(p.file)
	Succeed(p.t, err)
	p.Server = servertest.Attach(p.t, p.url(), cfg)
}

// Start returns how long the server took to be ready.
func (p *Process) Start() time.Duration {
	p.t.Helper()
	content, err := json.Marshal(p.Settings)
	Succeed(p.t, err, os.WriteFile(p.file, content, 0o600))
	p.Cmd = exec.Command(servertest.Binary(p.t), "serve", "--config", p.file)
	p.Cmd.Stderr, p.Cmd.SysProcAttr = p.t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.Cmd.WaitDelay = time.Second
	began := time.Now()
	Succeed(p.t, p.Cmd.Start())
	for ; time.Since(began) < time.Minute; time.Sleep(2 * time.Millisecond) {
		if response, err := http.Get(p.url() + "/readyz"); err == nil {
			response.Body.Close()
			return time.Since(began)
		}
	}
	p.t.Fatal("the server did not start")
	return 0
}

func (p *Process) signal(signal syscall.Signal) { Succeed(p.t, p.Cmd.Process.Signal(signal)) }

func (p *Process) Kill() {
	if p.Cmd != nil && p.Cmd.Process != nil {
		_ = p.Cmd.Process.Kill()
		_ = p.Cmd.Wait()
	}
}
