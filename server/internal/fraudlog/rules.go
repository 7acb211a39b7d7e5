// Package fraudlog runs rules over transfer logs, once or as they grow, and raises what they flag as
// findings.
package fraudlog

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"buf.build/go/protovalidate"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/intake"
)

//go:embed default_rules.yaml
var defaultRules []byte

const defaultWindow = 24 * time.Hour

var ruleID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Rules is a rules file: what to flag, and how the log and the accounts table are laid out.
type Rules struct {
	Log      LogFormat      `yaml:"log"`
	Accounts AccountsFormat `yaml:"accounts"`
	// Rules defaults to the built-in FR-12.
	Rules []*Rule `yaml:"rules"`
}

// LogFormat settles what a log cannot say for itself. Every field is optional.
type LogFormat struct {
	// Columns maps our names to the log's.
	Columns map[string]string `yaml:"columns"`
	// AmountUnit is "cents" or "major".
	AmountUnit string `yaml:"amount_unit"`
	// Currency is the ISO 4217 code of amounts that name none. It defaults to USD. Left out of the JSON
	// when empty, it does not change the digest under which a follower keeps its place.
	Currency string `yaml:"currency" json:",omitempty"`
	// DecimalMark is "." or ",".
	DecimalMark string `yaml:"decimal_mark"`
	// DateOrder is "day-first" or "month-first".
	DateOrder string `yaml:"date_order"`
	// TimeZone applies to times that name none. It defaults to UTC.
	TimeZone string `yaml:"time_zone"`
	// Succeeded and Refused add to the statuses that are understood.
	Succeeded []string `yaml:"succeeded"`
	Refused   []string `yaml:"refused"`
}

// AccountsFormat maps our column names to the accounts table's.
type AccountsFormat struct {
	Columns map[string]string `yaml:"columns"`
}

// Rule flags successful transfers. A refused transfer is no loss, so no rule sees one.
type Rule struct {
	ID          string `yaml:"id"`
	Title       string `yaml:"title"`
	Description string `yaml:"description"`
	// Severity is critical, high, medium or low. It defaults to high.
	Severity string `yaml:"severity"`
	// When is a CEL condition over transfer, accounts and, with GroupBy, earlier.
	When string `yaml:"when"`
	// GroupBy names the columns that make two transfers belong together, for up to Window.
	GroupBy []string      `yaml:"group_by"`
	Window  time.Duration `yaml:"window"`
	Target  string        `yaml:"target"`
	// Reproducer is the contract's Reproducer in its JSON form.
	Reproducer any `yaml:"reproducer"`

	severity   pb.Severity
	reproducer *pb.Reproducer
}

// DefaultRules returns FR-12, which flags a transfer whose requester does not own the debited account.
func DefaultRules() *Rules {
	rules, err := LoadRules("built-in rules", defaultRules)
	if err != nil {
		panic(err)
	}
	return rules
}

// LoadRules reads and checks a rules file. name is what errors call it.
func LoadRules(name string, data []byte) (*Rules, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, fmt.Errorf("%s is empty", name)
	}
	rules := &Rules{}
	if err := yamlfile.Decode(name, data, rules); err != nil {
		return nil, err
	}
	if len(rules.Rules) == 0 {
		rules.Rules = DefaultRules().Rules
	}
	for i, rule := range rules.Rules {
		if rule == nil || !ruleID.MatchString(rule.ID) {
			return nil, fmt.Errorf("%s: rule %d needs an id of letters, digits, dots and dashes", name, i+1)
		}
		if slices.ContainsFunc(rules.Rules[:i], func(r *Rule) bool { return r.ID == rule.ID }) {
			return nil, fmt.Errorf("%s: two rules have the id %s", name, rule.ID)
		}
		if err := rule.complete(); err != nil {
			return nil, fmt.Errorf("%s: rule %s: %w", name, rule.ID, err)
		}
	}
	if _, err := NewDetector(rules); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rules, nil
}

// complete fills in the defaults and checks all but the condition.
func (r *Rule) complete() error {
	if r.Title == "" || r.When == "" {
		return errors.New("a rule needs a title and a condition (when)")
	}
	if r.Window < 0 || r.Window > 0 && len(r.GroupBy) == 0 {
		return errors.New("window must be above zero, and needs group_by")
	}
	if len(r.GroupBy) > 0 {
		r.Window = cmp.Or(r.Window, defaultWindow)
	}
	if r.severity = input.Severity(cmp.Or(r.Severity, "high")); r.severity == pb.Severity_SEVERITY_UNSPECIFIED {
		return fmt.Errorf("severity %q is not critical, high, medium or low", r.Severity)
	}
	if r.Reproducer != nil {
		encoded, err := json.Marshal(r.Reproducer)
		if err != nil {
			return err
		}
		r.reproducer = &pb.Reproducer{}
		if err := intake.DecodeWritten("reproducer", encoded, r.reproducer); err != nil {
			return err
		}
	}
	return protovalidate.Validate((&Alert{Rule: r}).Finding("any"))
}
