package ci

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/change"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
)

// annotation is a flag or an open question, to be shown beside its line.
type annotation struct {
	kind, path, message string
	line                int32
}

func annotationsOf(result change.Result, prefix string) (all []annotation) {
	add := func(kind, file, message string, line int32) {
		if file != "" {
			all = append(all, annotation{kind, path.Join(prefix, file), text.Line(message, 1000), max(line, 1)})
		}
	}
	for _, question := range review.Open(result.Verification, nil) {
		add(question.Kind, question.Path, question.Message, question.Line)
	}
	for _, flag := range result.Flags {
		add(flag.Kind, flag.Path, flag.Message, flag.Line)
	}
	return all
}

// The escapes that GitHub's runner undoes in a command's message, and in its properties.
var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C").Replace
)

// workflowCommands is GitHub's form.
func workflowCommands(all []annotation) string {
	var commands strings.Builder
	for _, a := range all {
		fmt.Fprintf(&commands, "::warning file=%s,line=%d,title=%s::%s\n",
			escapeProperty(text.Printable(a.path)), a.line, escapeProperty("Patchlane: "+a.kind), escapeMessage(a.message))
	}
	return commands.String()
}

// codeQuality is GitLab's form.
func codeQuality(all []annotation) ([]byte, error) {
	findings := []map[string]any{}
	for _, a := range all {
		findings = append(findings, map[string]any{
			"description": a.message, "check_name": a.kind, "severity": "minor",
			"fingerprint": fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, a))),
			"location":    map[string]any{"path": a.path, "lines": map[string]any{"begin": a.line}},
		})
	}
	return json.MarshalIndent(findings, "", "  ")
}
