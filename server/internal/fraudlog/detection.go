package fraudlog

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/input"
)

// DetectOptions names the files of a detection.
type DetectOptions struct {
	// Log may be "-" for standard input. Rules defaults to the built-in FR-12.
	Log, Accounts, Rules string
	// Format and AccountColumns are laid over the rules file's.
	Format         LogFormat
	AccountColumns map[string]string
	// Target is for the rules that name none.
	Target string
}

// Detection is a set of rules, ready to run over a log.
type Detection struct {
	options DetectOptions
	rules   *Rules
	// overflows counts, by rule, the incidents that have reached their limit of transactions.
	overflows map[string]int
}

// NewDetection reads the rules.
func NewDetection(options DetectOptions) (*Detection, error) {
	rules := DefaultRules()
	if options.Rules != "" {
		data, err := os.ReadFile(options.Rules)
		if err == nil {
			rules, err = LoadRules(options.Rules, data)
		}
		if err != nil {
			return nil, input.Bad(err)
		}
	}
	log, given := &rules.Log, options.Format
	log.AmountUnit, log.DecimalMark = cmp.Or(given.AmountUnit, log.AmountUnit), cmp.Or(given.DecimalMark, log.DecimalMark)
	log.DateOrder, log.TimeZone = cmp.Or(given.DateOrder, log.DateOrder), cmp.Or(given.TimeZone, log.TimeZone)
	log.Currency = cmp.Or(given.Currency, log.Currency)
	log.Columns, rules.Accounts.Columns = overlay(log.Columns, given.Columns), overlay(rules.Accounts.Columns, options.AccountColumns)
	return &Detection{options, rules, map[string]int{}}, nil
}

func overlay(under, over map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// Targets lists the rules' targets, and refuses a rule that has none.
func (d *Detection) Targets() ([]string, error) {
	var targets []string
	for _, rule := range d.rules.Rules {
		if rule.Target == "" && d.options.Target == "" {
			return nil, input.Bad(fmt.Errorf("the rule %s names no target: give it one, or give a target for all rules", rule.ID))
		}
		targets = append(targets, cmp.Or(rule.Target, d.options.Target))
	}
	return targets, nil
}

// Scan streams the whole log through the rules. An error from flag is returned as it is.
func (d *Detection) Scan(flag func(*Rule, *pb.Transaction) error) (totals Totals, err error) {
	detector, err := NewDetector(d.rules)
	if err != nil {
		return totals, input.Bad(err)
	}
	if err := readFile(d.options.Accounts, detector.LoadAccounts); err != nil {
		return totals, err
	}
	var stopped error
	err = readFile(d.options.Log, func(log io.Reader) error {
		totals, err = detector.Scan(log, func(rule *Rule, t *pb.Transaction) error {
			stopped = flag(rule, t)
			return stopped
		})
		return err
	})
	return totals, cmp.Or(stopped, err)
}

func readFile(path string, read func(io.Reader) error) error {
	file, err := input.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		content, err = gzip.NewReader(file)
	}
	if err == nil {
		err = read(content)
	}
	if err != nil {
		return input.Bad(fmt.Errorf("%s: %w", path, err))
	}
	return nil
}

func digestOf(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
