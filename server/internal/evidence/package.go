package evidence

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Package writes an approved fix as tar.gz: the reproducer and the patch as one commit for
// `git am`, the signed bundle, and the list of transactions to reverse.
func Package(w io.Writer, c Contents, signer *Signer) error {
	mail, err := mailbox(c)
	if err != nil {
		return err
	}
	var bundle bytes.Buffer
	if err := Write(&bundle, c, signer); err != nil {
		return err
	}
	files := archive{"fix.patch": mail, "evidence.tar.gz": bundle.Bytes(), "reversals.csv": ReversalsCSV(c.Incident)}
	if late := c.Incident.GetImpact().GetUnreviewed(); len(late) > 0 {
		files["unreviewed.csv"] = transactionsCSV(late)
	}
	files["SHA256SUMS"] = files.sums()
	return files.write(w, "package", c.Incident.GetDecision().GetTime().AsTime())
}

func mailbox(c Contents) ([]byte, error) {
	approved, err := c.Approved()
	if err != nil {
		return nil, err
	}
	patch, err := tree.Diff(c.Base, approved)
	if err != nil {
		return nil, err
	}
	diff := patch.Diff
	if prefix := c.Incident.GetBase().GetPrefix(); prefix != "" {
		if diff, err = tree.Reroot(diff, prefix); err != nil {
			return nil, err
		}
	}
	subject, body, _ := strings.Cut(CommitMessage(c.Incident), "\n\n")
	body += "---\n" + diff
	encoding := "8bit"
	// git am drops carriage returns unless told to keep them, or unless they arrive encoded.
	if strings.Contains(body, "\r") {
		lines := slices.Collect(slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(body))), 76))
		encoding, body = "base64", string(bytes.Join(lines, []byte("\n")))+"\n"
	}
	return fmt.Appendf(nil, "From %040d Mon Sep 17 00:00:00 2001\nFrom: %s <%s>\nDate: %s\nSubject: [PATCH] %s\n"+
		"MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: %s\n\n%s",
		0, AuthorName, AuthorEmail, c.Incident.GetDecision().GetTime().AsTime().Format(time.RFC1123Z),
		mime.QEncoding.Encode("UTF-8", subject), encoding, body), nil
}
