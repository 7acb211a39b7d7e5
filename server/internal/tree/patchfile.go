package tree

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime/quotedprintable"
	"net/mail"
	"regexp"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a patch.
const (
	MaxPatchBytes   = 32 << 20
	MaxPatchCommits = 250
)

var errPatchTooLarge = fmt.Errorf("the patch is larger than the limit of %d MiB", MaxPatchBytes>>20)

// commit is one step of a patch file, which may be a series from `git format-patch`.
type commit struct {
	files []*gitdiff.File
	// plain marks the output of `diff -u`, whose names keep their leading folders.
	plain bool
	// crlf marks a patch file whose own line endings were converted, and now say nothing of the files'.
	crlf bool
}

func parsePatch(diff []byte) ([]commit, error) {
	if len(diff) > MaxPatchBytes {
		return nil, errPatchTooLarge
	}
	// Only a UTF-16 patch is decoded: the bytes of any other belong to its files.
	diff, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), bytes.TrimPrefix(diff, []byte("\uFEFF")))
	if err != nil {
		return nil, fmt.Errorf("the patch cannot be read: %w", err)
	}
	if !bytes.Contains(diff, []byte("\n")) {
		diff = bytes.ReplaceAll(diff, []byte("\r"), []byte("\n"))
	}
	messages := splitMailbox(string(diff))
	if len(messages) > MaxPatchCommits {
		return nil, fmt.Errorf("the patch has more than the limit of %d commits", MaxPatchCommits)
	}
	var commits []commit
	for _, message := range messages {
		c, err := parseCommit(message)
		if err != nil {
			return nil, err
		}
		if len(c.files) > 0 {
			commits = append(commits, c)
		}
	}
	if len(commits) == 0 {
		return nil, errors.New("the patch holds no changes: give the output of `git diff`, `git format-patch` or `diff -u`, without colour")
	}
	return commits, nil
}

func splitMailbox(diff string) []string {
	var messages []string
	for _, message := range regexp.MustCompile(`(?m)^From \S+ +\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}\r?\n`).Split(diff, MaxPatchCommits+2) {
		if message != "" {
			messages = append(messages, message)
		}
	}
	return messages
}

// decodeMail undoes a mailer's transfer encoding. Any other text is returned as it is.
func decodeMail(message string) (string, error) {
	parsed, err := mail.ReadMessage(strings.NewReader(message))
	if err != nil {
		return message, nil
	}
	var body []byte
	switch strings.ToLower(parsed.Header.Get("Content-Transfer-Encoding")) {
	case "quoted-printable":
		body, err = io.ReadAll(quotedprintable.NewReader(parsed.Body))
	case "base64":
		body, err = io.ReadAll(base64.NewDecoder(base64.StdEncoding, parsed.Body))
	default:
		return message, nil
	}
	return string(body), err
}

func parseCommit(message string) (commit, error) {
	message, err := decodeMail(message)
	if err != nil {
		return commit{}, fmt.Errorf("the patch's mail cannot be read: %w", err)
	}
	c := commit{plain: true}
	var clean strings.Builder
	unprefixed := false
	for line := range strings.Lines(message) {
		if strings.HasSuffix(line, "\r\n") && (strings.HasPrefix(line, "@@ -") || strings.HasPrefix(line, "diff --git ")) {
			c.crlf = true
		}
		if names, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "diff --git "); ok {
			c.plain = false
			// `git diff --no-prefix` gives the same name twice.
			name := names[:len(names)/2]
			if unprefixed = names == name+" "+name; unprefixed {
				line = "diff --git " + addPrefix(name) + " " + addPrefix(name) + "\n"
			}
		}
		switch {
		case strings.HasPrefix(line, "@@ -"):
			unprefixed = false
		case unprefixed && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")) && !strings.HasPrefix(line[4:], "/dev/null"):
			line = line[:4] + addPrefix(line[4:])
		case strings.HasPrefix(line, "Binary files ") && strings.HasSuffix(strings.TrimSpace(line), " differ"):
			return c, fmt.Errorf("the patch says %q but lacks the content: make it with `git diff --binary`", strings.TrimSpace(line))
		}
		clean.WriteString(line)
	}
	message = clean.String()
	if c.crlf {
		message = strings.ReplaceAll(message, "\r\n", "\n")
	}
	// A missing end of line is marked in the patch, so its own last one is safe to put back.
	if c.files, _, err = gitdiff.Parse(strings.NewReader(strings.TrimSuffix(message, "\n") + "\n")); err != nil {
		return c, fmt.Errorf("the patch is damaged: %s", strings.TrimPrefix(err.Error(), "gitdiff: "))
	}
	return c, nil
}

func addPrefix(name string) string {
	if quoted, ok := strings.CutPrefix(name, `"`); ok {
		return `"a/` + quoted
	}
	return "a/" + name
}
