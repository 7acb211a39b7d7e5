package server_test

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

// settings are keys of the configuration file.
type settings map[string]any

// process is `patchlane serve`, which a test can kill, pause and start again on the same port.
type process struct {
	*servertest.Server
	t        testing.TB
	settings settings
	file     string
	cmd      *exec.Cmd
}

// startProcess serves a database, by default with the span module as its target.
func startProcess(t testing.TB, database string, more settings) *process {
	t.Helper()
	p := newProcess(t, database, more)
	p.start()
	p.attach()
	return p
}

func newProcess(t testing.TB, database string, more settings) *process {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err, free.Close())
	defaults := servertest.Config(t)
	p := &process{t: t, file: filepath.Join(t.TempDir(), "server.yaml"), settings: settings{
		"listen": free.Addr().String(), "database": database, "data_dir": defaults.DataDir, "cache_dir": defaults.CacheDir,
		"log_level": "error", "targets": oneTarget("span", servertest.Folder(t, spanModule)),
	}}
	maps.Copy(p.settings, more)
	t.Cleanup(p.kill)
	return p
}

func oneTarget(name, dir string) settings { return settings{name: settings{"path": dir}} }

func (p *process) url() string { return fmt.Sprint("http://", p.settings["listen"]) }

func (p *process) attach() {
	cfg, err := server.LoadConfig(p.file)
	succeed(p.t, err)
	p.Server = servertest.Attach(p.t, p.url(), cfg)
}

// start returns how long the server took to be ready.
func (p *process) start() time.Duration {
	p.t.Helper()
	content, err := json.Marshal(p.settings)
	succeed(p.t, err, os.WriteFile(p.file, content, 0o600))
	p.cmd = exec.Command(servertest.Binary(p.t), "serve", "--config", p.file)
	p.cmd.Stderr, p.cmd.SysProcAttr = p.t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.cmd.WaitDelay = time.Second
	began := time.Now()
	succeed(p.t, p.cmd.Start())
	for ; time.Since(began) < time.Minute; time.Sleep(2 * time.Millisecond) {
		if response, err := http.Get(p.url() + "/readyz"); err == nil {
			response.Body.Close()
			return time.Since(began)
		}
	}
	p.t.Fatal("the server did not start")
	return 0
}

func (p *process) signal(signal syscall.Signal) { succeed(p.t, p.cmd.Process.Signal(signal)) }

func (p *process) kill() {
	if p.cmd != nil && p.cmd.Process != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	}
}
