// Package intake reads findings from what scanners and people write: SARIF, OSV, crash reports and
// finding files. All of it is data; nothing here runs a target's code.
package intake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/input"
)

// The limits on a report.
const (
	MaxReportBytes = 128 << 20
	// MaxFindings keeps one file from raising a flood of incidents by accident.
	MaxFindings = 25

	maxLeads       = 200
	maxDescription = 60 << 10
	maxExhibit     = 200 << 10
)

var findingKey = regexp.MustCompile(`(?m)^(?:- )?(?:title|target|finding|id):`)

// Options says what a report cannot.
type Options struct {
	// Rules chooses a scanner's results, or advisories, by id. Empty means all.
	Rules []string
	// Root is the folder that the tool ran in, for turning its absolute paths into the tree's.
	Root string
	// Crash goes with a crash report.
	Crash Crash
}

// ReadFindings recognises a report by its content: findings in YAML or JSON, SARIF 2.1, OSV, a Sentry
// event, a stack trace or a fuzzer's crash report.
// name is what errors call it. The findings may still lack a target.
func ReadFindings(name string, file io.Reader, options Options) ([]*pb.Finding, error) {
	data, err := io.ReadAll(io.LimitReader(input.AsText(file), MaxReportBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(data) > MaxReportBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxReportBytes>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, fmt.Errorf("%s is empty", name)
	}
	findings, err := readReport(name, data, options)
	if err == nil && len(findings) > MaxFindings {
		var sources []string
		for _, f := range findings[:MaxFindings] {
			sources = append(sources, f.Source)
		}
		err = fmt.Errorf("it would raise %d incidents, and the limit is %d: choose with --rule, from %s and others",
			len(findings), MaxFindings, strings.Join(sources, ", "))
	}
	if err != nil && !strings.HasPrefix(err.Error(), name) {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return findings, err
}

func readReport(name string, data []byte, options Options) ([]*pb.Finding, error) {
	start := bytes.TrimSpace(data)
	isJSON := start[0] == '{' || input.ListOfObjects.Match(start)
	if !isJSON && !findingKey.Match(data) && isCrashReport(data, options.Crash) {
		return readCrash(text.Clip(data, len(data)), options)
	}
	if options.Crash.Input != nil {
		return nil, errors.New("--input goes with a crash report of Go's fuzzer, libFuzzer or a sanitizer, and this is none")
	}
	if !isJSON && !findingKey.Match(data) && len(options.Rules) == 0 {
		if pasted := findTrace(text.Clip(data, len(data))); pasted != nil {
			return []*pb.Finding{pasted.finding("stack trace", options.Root)}, nil
		}
	}
	encoded, err := asJSON(name, data, isJSON)
	if err != nil {
		return nil, err
	}
	document := gjson.Parse(text.Clip(encoded, len(encoded)))
	if document.Get("runs").Exists() {
		return readSARIF(document, options)
	}
	if advisories := advisoriesIn(document); len(advisories) > 0 {
		return readOSV(advisories, options)
	}
	if len(options.Rules) > 0 {
		return nil, errors.New("--rule chooses from SARIF or OSV, and this is neither")
	}
	if event, ok := sentryEventIn(document); ok {
		return readSentry(event, options)
	}
	if !document.IsObject() && !document.Get("0").IsObject() {
		return nil, errors.New("it holds no finding, and is not SARIF, OSV or a crash report, nor a stack trace or a Sentry event")
	}
	var findings []*pb.Finding
	for _, written := range document.Array() {
		if inner := written.Get("finding"); inner.IsObject() {
			written = inner
		}
		finding := &pb.Finding{}
		if err := DecodeWritten(name, []byte(written.Raw), finding); err != nil {
			return nil, err
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// asJSON passes valid JSON through, since scanners write more of it than a YAML parser should hold.
func asJSON(name string, data []byte, isJSON bool) ([]byte, error) {
	if isJSON {
		err := json.Unmarshal(data, &struct{}{})
		syntax, broken := errors.AsType[*json.SyntaxError](err)
		if !broken {
			return data, nil
		}
		if bytes.Contains(data, []byte(`"runs"`)) || len(data) > yamlfile.MaxBytes {
			return nil, &input.LineError{Line: 1 + bytes.Count(data[:syntax.Offset], []byte("\n")), Cause: err}
		}
	}
	var value any
	if err := yamlfile.Decode(name, data, &value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// addLead keeps the first of equal leads, up to the contract's bound.
func addLead(f *pb.Finding, lead *pb.Lead) {
	lead.Note, lead.Line = text.Clip(lead.Note, 2000), max(lead.Line, 0)
	same := func(l *pb.Lead) bool {
		return l.Path == lead.Path && l.Line == lead.Line && (l.Path != "" || l.Note == lead.Note && l.Commit == lead.Commit)
	}
	if len(f.Leads) < maxLeads && len(lead.Path) <= 1024 && !slices.ContainsFunc(f.Leads, same) {
		f.Leads = append(f.Leads, lead)
	}
}

// inTree makes a tool's path relative to the first of the folders that holds it.
func inTree(path string, folders ...string) string {
	for _, folder := range folders {
		if rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, "/")+"/"); ok && folder != "" {
			return rest
		}
	}
	return strings.TrimPrefix(path, "./")
}

// paragraphs joins those that are not empty, each once.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" && !slices.Contains(kept, part) {
			kept = append(kept, part)
		}
	}
	return text.Clip(strings.Join(kept, "\n\n"), maxDescription)
}
