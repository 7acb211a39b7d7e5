package server_test

import (
	"fmt"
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

// process is `patchlane serve`, which a test can kill, pause and start again on the same port.
type process struct {
	*servertest.Server
	t          testing.TB
	configFile string
	cmd        *exec.Cmd
}

// startProcess serves the span module from a database, with any further lines of configuration.
func startProcess(t testing.TB, database, more string) *process {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err, free.Close())
	defaults := servertest.Config(t)
	p := &process{t: t, configFile: filepath.Join(t.TempDir(), "server.yaml")}
	succeed(t, os.WriteFile(p.configFile, fmt.Appendf(nil,
		"listen: %s\ndatabase: %q\ndata_dir: %q\ncache_dir: %q\nlog_level: error\ntargets: {span: {path: %q}}\n%s",
		free.Addr(), database, defaults.DataDir, defaults.CacheDir, servertest.Folder(t, spanModule), more), 0o600))
	cfg, err := server.LoadConfig(p.configFile)
	succeed(t, err)
	p.Server = servertest.Attach(t, "http://"+cfg.Listen, cfg)
	p.start()
	t.Cleanup(p.kill)
	return p
}

func (p *process) start() {
	p.t.Helper()
	p.cmd = exec.Command(servertest.Binary(p.t), "serve", "--config", p.configFile)
	p.cmd.Stderr, p.cmd.SysProcAttr = p.t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.cmd.WaitDelay = time.Second
	succeed(p.t, p.cmd.Start())
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if response, err := http.Get(p.URL + "/readyz"); err == nil {
			response.Body.Close()
			return
		}
	}
	p.t.Fatal("the server did not start")
}

func (p *process) signal(signal syscall.Signal) { succeed(p.t, p.cmd.Process.Signal(signal)) }

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}
