package fraudlog

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestARefusedAlertIsKeptAndHoldsUpNoOther(t *testing.T) {
	rules := rulesFrom(t, "rules: [{id: A, title: T, when: 'true'}, {id: B, title: T, when: 'true'}]")
	backlog, now, refusing := &Backlog{}, time.Now(), true
	step := func(log, want string, problems int) {
		t.Helper()
		batch, raised := &Batch{Alerts: detect(t, rules, log, accountsJSON).Alerts}, ""
		err := backlog.Offer(batch, now, func(alert *Alert) (refused, err error) {
			if refusing && alert.Rule.ID == "A" {
				return errors.New("no"), nil
			}
			raised += fmt.Sprintf("%s%d ", alert.Rule.ID, alert.Count)
			return nil, nil
		})
		if err != nil || strings.TrimSpace(raised) != want || len(batch.Problems) != problems {
			t.Fatalf("raised %q with problems %v and error %v; want %q with %d", raised, batch.Problems, err, want, problems)
		}
	}
	restart := func(rules *Rules) *Backlog {
		stored, err := backlog.Changes()
		if err != nil || stored == nil {
			t.Fatalf("there is nothing to store: %v", err)
		}
		loaded, err := LoadBacklog(rules, stored)
		if err != nil {
			t.Fatal(err)
		}
		return loaded
	}
	step(theft(1), "B1", 1)
	step(theft(1)+theft(2), "B2", 0)
	now = now.Add(RetryInterval)
	step("[]", "", 1)
	if changed := restart(rulesFrom(t, "rules: [{id: A, title: T, when: 'false'}]")); len(changed.held) > 0 {
		t.Error("an alert outlived its rule's condition")
	}
	step(theft(3), "B1", 0)
	backlog, refusing = restart(rules), false
	step("[]", "A3", 0)
	backlog = restart(rules)
	step(theft(4), "A1 B1", 0)
}
