package fraudlog

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

// rememberedFlags is how many flagged transfers a rule recalls, at least, so that a row which the
// log holds twice is one loss.
const rememberedFlags = 1 << 18

var errUnknownAccount = errors.New("not in the accounts table")

// FlagFunc takes each flagged transfer. An error from it ends the reading.
type FlagFunc func(*Rule, *pb.Transaction) error

// Detector judges the transfers of one log, in order. It is not safe for concurrent use.
type Detector struct {
	logColumns, accountColumns *schema
	spelling                   *spelling
	rules                      []*compiledRule
	scope                      scope
	digester                   digester
}

type compiledRule struct {
	*Rule
	condition cel.Program
	groups    *groups
	// bareThreshold says that the condition has a meaning in only one currency.
	bareThreshold bool
	currency      oneCurrency
	// identities and ids are those of the transfers that it flagged.
	identities, ids recent
}

// NewDetector compiles the rules. Call LoadAccounts before reading a log.
func NewDetector(rules *Rules) (*Detector, error) {
	format := rules.Log
	format.AmountUnit, format.DateOrder = keyword(format.AmountUnit), keyword(format.DateOrder)
	spelling, err := newSpelling(format)
	if err != nil {
		return nil, err
	}
	d := &Detector{logColumns: logSchema(format), accountColumns: accountsSchema(rules.Accounts), spelling: spelling, digester: newDigester()}
	for _, rule := range rules.Rules {
		compiled := &compiledRule{Rule: rule, currency: oneCurrency{spelling.currency}}
		if err := compiled.compile(d.logColumns, d.accountColumns); err != nil {
			return nil, fmt.Errorf("rule %s: %w", rule.ID, err)
		}
		if len(rule.GroupBy) > 0 {
			compiled.groups = &groups{window: rule.Window, digester: d.digester}
			for _, name := range rule.GroupBy {
				slot := d.logColumns.slot(name)
				if slot > slotStatus {
					d.logColumns.columns[slot].required = true
				}
				compiled.groups.slots = append(compiled.groups.slots, slot)
			}
		}
		d.rules = append(d.rules, compiled)
	}
	return d, cmp.Or(d.logColumns.checkMapping(), d.accountColumns.checkMapping())
}

// keyword takes a setting in any letter case, and with any separator.
func keyword(typed string) string {
	return strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(typed)))
}

// judge runs every rule on a row. unjudged says why a rule could not be; err is flag's own error.
func (d *Detector) judge(r *row, number int64, flag FlagFunc) (succeeded bool, unjudged, err error) {
	t := &d.scope.transfer
	t.number = number
	if succeeded, unjudged = d.spelling.read(r, d.logColumns.columns, t); !succeeded {
		return false, unjudged, nil
	}
	for _, rule := range d.rules {
		fires, fault := d.fires(rule)
		if fault != nil && unjudged == nil {
			unjudged = fmt.Errorf("rule %s: %w", rule.ID, fault)
		}
		if !fires || !rule.identities.isNew(d.digester.of(t.identity())) {
			continue
		}
		transaction := d.transaction(rule.Rule)
		transaction.SharesId = !rule.ids.isNew(d.digester.of(transaction.Id))
		if err := flag(rule.Rule, transaction); err != nil {
			return true, unjudged, err
		}
	}
	return true, unjudged, nil
}

func (d *Detector) fires(rule *compiledRule) (fires bool, err error) {
	t := &d.scope.transfer
	if rule.bareThreshold {
		if err := rule.currency.check(t); err != nil {
			return false, err
		}
	}
	if rule.groups != nil {
		if d.scope.earlier, err = rule.groups.add(t); errors.Is(err, errRepeatedRow) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	result, _, err := rule.condition.Eval(&d.scope)
	if err != nil {
		if account, ok := strings.CutPrefix(err.Error(), "no such key: "); ok && account != t.code() {
			return false, fmt.Errorf("the account %.60q is %w", account, errUnknownAccount)
		}
		return false, err
	}
	if result != types.True {
		return false, nil
	}
	requester, owner := t.cells[slotRequester].text, d.scope.owner(t.cells[slotFrom].text)
	if requester != owner && strings.EqualFold(requester, owner) {
		return false, fmt.Errorf("the requester %q and the owner %q differ only in letter case: spell them alike if they are one customer", requester, owner)
	}
	return true, nil
}

// recent remembers at least the last rememberedFlags digests.
type recent struct{ newer, older map[digest]struct{} }

func (r *recent) isNew(d digest) bool {
	_, newer := r.newer[d]
	_, older := r.older[d]
	if r.newer == nil || len(r.newer) >= rememberedFlags {
		r.newer, r.older = map[digest]struct{}{}, r.newer
	}
	r.newer[d] = struct{}{}
	return !newer && !older
}

// transaction says which way the money really went: a negative amount takes it from the receiver.
func (d *Detector) transaction(rule *Rule) *pb.Transaction {
	t := &d.scope.transfer
	out := &pb.Transaction{
		Id:             t.id(),
		RequesterId:    strings.Clone(t.cells[slotRequester].text),
		FromAccount:    strings.Clone(t.cells[slotFrom].text),
		ToAccount:      strings.Clone(t.cells[slotTo].text),
		AmountCents:    t.cents,
		Currency:       t.currency,
		IdempotencyKey: strings.Clone(text.Clip(t.cells[slotKey].text, 260)),
		Reason:         text.Line(rule.ID+": "+rule.Title, 240),
	}
	if t.cents < 0 {
		out.FromAccount, out.ToAccount, out.AmountCents = out.ToAccount, out.FromAccount, -t.cents
		out.Reason += " (logged as a negative amount in the other direction)"
	}
	if !t.time.IsZero() {
		out.Time = timestamppb.New(t.time)
	}
	out.CustomerId = d.scope.owner(out.FromAccount)
	return out
}
