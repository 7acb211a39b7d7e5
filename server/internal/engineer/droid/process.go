package droid

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/patchlane/patchlane/internal/text"
)

const maxLineBytes = 32 << 20

// message is one line of stream-jsonrpc: a request, a response or a notification.
type message struct {
	Type   string
	ID     string
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct{ Message string }
}

// process is a running Droid.
type process struct {
	home     home
	cmd      *exec.Cmd
	stdin    io.Writer
	messages chan message
	redact   func(string) string
	requests int
}

// start runs Droid until stop is called or ctx ends.
func start(ctx context.Context, config Config) (_ *process, err error) {
	program, err := exec.LookPath(config.Program)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, fmt.Errorf("the Droid CLI is not installed; set engineers.droid.program to its binary: %w", err)
	}
	dir, err := os.MkdirTemp("", "patchlane-droid-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	p := &process{home: home(dir), messages: make(chan message), redact: config.Endpoint.Redact}
	if err := p.home.create(config); err != nil {
		return nil, err
	}
	stderr, err := os.Create(p.home.path("stderr"))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	p.cmd = exec.CommandContext(ctx, program, "exec", "--input-format", "stream-jsonrpc", "-o", "stream-jsonrpc")
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = p.home.path("work"), p.home.environment(config), stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("the Droid CLI did not start: %w", err)
	}
	go p.listen(stdout)
	return p, nil
}

func (p *process) listen(stdout io.Reader) {
	defer close(p.messages)
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		var m message
		if json.Unmarshal([]byte(p.redact(lines.Text())), &m) == nil {
			p.messages <- m
		}
	}
}

func (p *process) stop() {
	_ = p.cmd.Cancel()
	_ = p.cmd.Wait() // It was killed, or has already been reported.
	for range p.messages {
	}
	_ = os.RemoveAll(string(p.home))
}

func (p *process) receive(ctx context.Context) (message, error) {
	select {
	case m, ok := <-p.messages:
		if !ok {
			stderr, _ := os.ReadFile(p.home.path("stderr"))
			return m, fmt.Errorf("the Droid CLI ended early: %s", text.Clip(p.redact(string(stderr)), 1000))
		}
		return m, nil
	case <-ctx.Done():
		return message{}, context.Cause(ctx)
	}
}

// request returns the id that the response will carry.
func (p *process) request(method string, params object) string {
	p.requests++
	id := strconv.Itoa(p.requests)
	p.write(object{"type": "request", "id": id, "method": method, "params": params})
	return id
}

func (p *process) write(envelope object) {
	envelope["jsonrpc"], envelope["factoryApiVersion"], envelope["factoryProtocolVersion"] = "2.0", "1.0.0", "1.1.0"
	// A write fails only once Droid has ended, which the next receive reports with its reason.
	_ = json.NewEncoder(p.stdin).Encode(envelope)
}
