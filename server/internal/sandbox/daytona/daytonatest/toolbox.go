package daytonatest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/shell"
)

// goRoot is the Go that the fake's image has, wherever this machine keeps it.
var goRoot = sync.OnceValue(func() string {
	root, _ := exec.Command("go", "env", "GOROOT").Output()
	return strings.TrimSpace(string(root))
})

// shellIn returns a shell that reads script from its input, as root of a machine.
func shellIn(ctx context.Context, root, dir string, online bool, script string, env map[string]string) *exec.Cmd {
	args := []string{
		"--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--die-with-parent", "--bind", root, "/",
		"--ro-bind", "/usr", "/usr", "--bind", "/proc", "/proc", "--dev", "/dev", "--chdir", dir,
		// Sysbox, which runs Daytona's machines, covers parts of /proc too. The kernel then mounts no
		// other in a nested user namespace.
		"--ro-bind", "/proc/sys", "/proc/sys",
		"--setenv", "PATH", "/opt/go/bin:" + shell.SystemPath,
	}
	if goRoot() != "" {
		args = append(args, "--ro-bind", goRoot(), "/opt/go")
	}
	for _, shared := range []string{"/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ssl/certs", "/etc/resolv.conf"} {
		args = append(args, "--ro-bind-try", shared, shared)
	}
	if !online {
		args = append(args, "--unshare-net")
	}
	for name, value := range env {
		args = append(args, "--setenv", name, value)
	}
	cmd := exec.CommandContext(ctx, "bwrap", append(args, "/bin/sh")...)
	cmd.Env, cmd.Stdin = []string{}, strings.NewReader(script)
	return cmd
}

func build(ctx context.Context, root, dockerfile string) error {
	script := "set -e; mkdir /tmp; echo root:x:0:0::/root:/bin/sh >/etc/passwd; echo 127.0.0.1 localhost >/etc/hosts\n"
	for line := range strings.Lines(dockerfile) {
		if step, ok := strings.CutPrefix(line, "RUN "); ok {
			script += "/bin/sh -c " + text.ShellWords(step) + " </dev/null\n"
		}
	}
	if err := os.Mkdir(root, 0o755); err != nil {
		return err
	}
	return shellIn(ctx, root, "/", false, script, nil).Run()
}

// onMachine finds the running machine that a toolbox request is for, by its id alone.
func (f *Fake) onMachine(handle func(http.ResponseWriter, *http.Request, *machine)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		m := f.find(r.PathValue("id"))
		running := m != nil && m.id == r.PathValue("id") && m.state == "started"
		if running {
			m.busy.RLock()
			defer m.busy.RUnlock()
		}
		f.mu.Unlock()
		if !running {
			refuse(w, r, http.StatusNotFound, "Sandbox not found")
			return
		}
		handle(w, r, m)
	}
}

// execute goes on when its caller hangs up, and has no timeout unless it is given one.
func (f *Fake) execute(w http.ResponseWriter, r *http.Request, m *machine) {
	var asked struct {
		Command, Cwd string
		Envs         map[string]string
		Timeout      int
	}
	if json.NewDecoder(r.Body).Decode(&asked) != nil || asked.Command == "" {
		refuse(w, r, http.StatusBadRequest, "empty command")
		return
	}
	ctx := m.alive
	if asked.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(asked.Timeout)*time.Second)
		defer cancel()
	}
	env := map[string]string{"DAYTONA_SANDBOX_ID": m.id}
	maps.Copy(env, asked.Envs)
	cmd := shellIn(ctx, m.root, path.Join("/", asked.Cwd), !m.NetworkBlockAll, asked.Command, env)
	// bubblewrap here shares this machine's PIDs, so the whole group has to be killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	printed, _ := cmd.CombinedOutput()
	switch {
	case m.alive.Err() != nil || f.strikes(DaemonDies):
		w.WriteHeader(http.StatusBadGateway)
	case ctx.Err() != nil || f.strikes(ExecTimesOut):
		refuse(w, r, http.StatusRequestTimeout, "command execution timeout")
	case f.strikes(ExitCodeMissing):
		answer(w, http.StatusOK, map[string]any{"result": string(printed)})
	case f.strikes(StartOfExecFails):
		answer(w, http.StatusOK, map[string]any{"exitCode": -1, "result": ""})
	default:
		answer(w, http.StatusOK, map[string]any{"exitCode": cmd.ProcessState.ExitCode(), "result": string(printed)})
	}
}

func (f *Fake) upload(w http.ResponseWriter, r *http.Request, m *machine) {
	paths, written, failures := map[string]string{}, []any{}, []string{}
	form, err := r.MultipartReader()
	for err == nil {
		var part *multipart.Part
		if part, err = form.NextPart(); err != nil {
			break
		}
		index, field, _ := strings.Cut(part.FormName(), ".")
		if field == "path" {
			name, _ := io.ReadAll(part)
			paths[index] = strings.TrimSpace(string(name))
		} else if size, err := save(m.root, paths[index], part); err != nil || f.strikes(UploadPartlyFails) {
			failures = append(failures, index+": could not be written")
		} else {
			written = append(written, map[string]any{"path": paths[index], "bytes": size})
		}
	}
	if len(failures) > 0 || !errors.Is(err, io.EOF) {
		answer(w, http.StatusBadRequest, map[string]any{"errors": failures, "files": written})
		return
	}
	answer(w, http.StatusOK, map[string]any{"files": written})
}

// save fails for a file that came before its path, and carries no mode.
func save(dir, name string, content io.Reader) (int64, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir("./"+name), 0o755); err != nil {
		return 0, err
	}
	file, err := root.Create("./" + name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(file, content)
}

func (f *Fake) download(w http.ResponseWriter, r *http.Request, m *machine) {
	file, err := os.OpenInRoot(m.root, "./"+r.FormValue("path"))
	if err != nil {
		refuse(w, r, http.StatusNotFound, "file not found")
		return
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	if f.strikes(DownloadCutShort) {
		size /= 2
	}
	_, _ = io.Copy(w, io.NewSectionReader(file, 0, size))
}
