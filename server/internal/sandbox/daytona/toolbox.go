package daytona

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
)

const (
	transferTime = 15 * time.Minute
	// slack is how much longer than our own limit Daytona waits, and our request longer than Daytona.
	slack = 30 * time.Second
)

// toolbox runs scripts on one machine, as its root.
type toolbox struct {
	client *client
	url    string

	mu sync.Mutex
	// finished lists the folders of past calls, which the next one clears away.
	finished []string
}

// call is a script with its input and output, which travel as files: the toolbox's own output is
// text, merged and without bound.
type call struct {
	script  string
	input   *io.SectionReader
	output  io.Writer
	timeout time.Duration
	// stoppable scripts end soon after a file named "stop" appears in the folder that they run in.
	stoppable bool
}

// run returns a *remote.Exit if the script fails.
func (t *toolbox) run(ctx context.Context, c call) error {
	dir := base + "/calls/" + rand.Text()
	t.mu.Lock()
	old := strings.Join(t.finished, " ")
	t.finished = nil
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.finished = append(t.finished, dir)
	}()
	if c.input == nil {
		c.input = io.NewSectionReader(strings.NewReader(""), 0, 0)
	}
	if err := t.upload(ctx, dir, c); err != nil {
		return fmt.Errorf("sending files: %w", err)
	}
	executing := ctx
	if c.stoppable {
		var giveUp context.CancelFunc
		executing, giveUp = context.WithCancel(context.WithoutCancel(ctx))
		defer giveUp()
		defer context.AfterFunc(ctx, func() {
			time.AfterFunc(slack, giveUp)
			_ = t.execute(executing, "touch "+dir+"/stop", slack) // Or the script's own time limit ends it.
		})()
	}
	// The toolbox feeds a command to whichever shell it finds, on that shell's own input.
	line := fmt.Sprintf("rm -rf %s %s/none; cd %s && /bin/sh script <input >output", old, dir, dir)
	if err := t.execute(executing, line, c.timeout); err != nil || c.output == nil {
		return err
	}
	return t.client.do(ctx, request{
		method: http.MethodGet, url: t.url + "/files/download?path=" + url.QueryEscape(dir+"/output"), repeatable: true, timeout: transferTime,
		read: func(body io.Reader) error {
			_, err := io.Copy(c.output, body)
			return err
		},
	})
}

// upload sends both files in one request. Each path must come before its file.
func (t *toolbox) upload(ctx context.Context, dir string, c call) error {
	var framing bytes.Buffer
	form := multipart.NewWriter(&framing)
	// Writing to memory cannot fail.
	_ = form.WriteField("files[0].path", dir+"/script")
	script, _ := form.CreateFormFile("files[0].file", "script")
	_, _ = io.WriteString(script, c.script)
	_ = form.WriteField("files[1].path", dir+"/input")
	_, _ = form.CreateFormFile("files[1].file", "input")
	split := framing.Len()
	_ = form.Close()
	return t.client.do(ctx, request{
		method: http.MethodPost, url: t.url + "/files/bulk-upload", repeatable: true, timeout: transferTime, contentType: form.FormDataContentType(),
		body: func() io.Reader {
			before, after := framing.Bytes()[:split], framing.Bytes()[split:]
			return io.MultiReader(bytes.NewReader(before), io.NewSectionReader(c.input, 0, c.input.Size()), bytes.NewReader(after))
		},
	})
}

// execute is never repeated: after a lost answer, the command may have run.
func (t *toolbox) execute(ctx context.Context, command string, timeout time.Duration) error {
	var answer struct {
		ExitCode *int
		Result   string
	}
	r := jsonRequest(http.MethodPost, t.url+"/process/execute", map[string]any{"command": command, "cwd": "/", "timeout": int((timeout + slack).Seconds())}, &answer)
	r.timeout = timeout + 2*slack
	switch err := t.client.do(ctx, r); {
	case err != nil:
		return err
	case answer.ExitCode == nil:
		return errors.New("the answer from Daytona has no exit code")
	case *answer.ExitCode != 0:
		return &remote.Exit{Status: *answer.ExitCode, Said: text.Line(answer.Result, 500)}
	}
	return nil
}
