package intake

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/input"
)

// DecodeWritten reads the contract's JSON form, and also what a person would write in its place: a
// severity such as "high", a patch that is not in base64, a time as logs give it, and a file's content
// under "text".
func DecodeWritten(name string, encoded []byte, into proto.Message) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var fields map[string]any
	if err := decoder.Decode(&fields); err != nil {
		return fmt.Errorf("%s: it must be a mapping of fields", name)
	}
	if word, ok := fields["severity"].(string); ok {
		if input.Severity(word) == pb.Severity_SEVERITY_UNSPECIFIED && word != "SEVERITY_UNSPECIFIED" {
			return fmt.Errorf("%s: severity %q is not critical, high, medium or low", name, word)
		}
		fields["severity"] = input.Severity(word).String()
	}
	for _, key := range []string{"candidate_patch", "candidatePatch"} {
		if diff, ok := fields[key].(string); ok && strings.Contains(diff, "@@") {
			fields[key] = base64.StdEncoding.EncodeToString([]byte(diff))
		}
	}
	if err := readTransactions(fields); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	reproducer, ok := fields["reproducer"].(map[string]any)
	if !ok {
		reproducer = fields
	}
	files, _ := reproducer["files"].([]any)
	for _, entry := range files {
		file, _ := entry.(map[string]any)
		if content, ok := file["text"].(string); ok && file["content"] == nil {
			file["content"] = base64.StdEncoding.EncodeToString([]byte(content))
			delete(file, "text")
		}
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return yamlfile.FromJSON(name, encoded, into)
}

// readTransactions rewrites their times. It refuses a null amount, which would go on the reversal list as zero.
func readTransactions(fields map[string]any) error {
	transactions, _ := fields["transactions"].([]any)
	reader := input.Times{Zone: time.UTC}
	for i, entry := range transactions {
		transaction, _ := entry.(map[string]any)
		for _, key := range []string{"amount_cents", "amountCents"} {
			if amount, present := transaction[key]; present && amount == nil {
				return fmt.Errorf("transactions[%d].%s has no value: give the amount, or 0", i, key)
			}
		}
		written, ok := transaction["time"].(string)
		if _, err := time.Parse(time.RFC3339Nano, written); !ok || err == nil {
			continue
		}
		parsed, err := reader.Parse(written)
		if err != nil {
			return fmt.Errorf("transactions[%d].time: %.60q is not a time such as 2026-03-14T09:30:00Z", i, written)
		}
		transaction["time"] = parsed.Format(time.RFC3339Nano)
	}
	return nil
}

// CheckFinding refuses a finding that has too little to work on, and says what it lacks.
func CheckFinding(f *pb.Finding) error {
	var lacks []string
	if f.GetTarget() == "" {
		lacks = append(lacks, "a target")
	}
	if strings.TrimSpace(f.GetTitle()) == "" {
		lacks = append(lacks, "a title")
	}
	hasEvidence := slices.ContainsFunc(f.GetEvidence(), func(e *pb.Exhibit) bool { return strings.TrimSpace(e.GetText()) != "" })
	if f.GetReproducer() == nil && strings.TrimSpace(f.GetDescription()) == "" && !hasEvidence && len(f.GetLeads()) == 0 {
		lacks = append(lacks, "a reproducer, or a description, evidence or location from which to write one")
	}
	if len(lacks) > 0 {
		return fmt.Errorf("the finding has too little to work on: it lacks %s", strings.Join(lacks, "; "))
	}
	return protovalidate.Validate(f)
}
