package fraudlog

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Without returns a stored place or backlog less the transfers in which one value is a name, and how
// many those were.
func Without(stored []byte, isName func(value string) bool) (rest []byte, dropped int, err error) {
	if bytes.HasPrefix(stored, []byte("[")) {
		return backlogWithout(stored, isName)
	}
	var state followState
	if err := json.Unmarshal(stored, &state); err != nil {
		return nil, 0, err
	}
	before := len(state.Waiting)
	state.Waiting = slices.DeleteFunc(state.Waiting, func(w waitingRow) bool {
		cells := maps.Clone(w.Cells)
		for _, number := range []string{"seq", "amount_cents", "status"} {
			delete(cells, number)
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(cells)), isName)
	})
	rest, err = json.Marshal(state)
	return rest, before - len(state.Waiting), err
}

func backlogWithout(stored []byte, isName func(string) bool) (rest []byte, dropped int, err error) {
	var alerts []storedAlert
	if err := json.Unmarshal(stored, &alerts); err != nil {
		return nil, 0, err
	}
	for i, alert := range alerts {
		finding := &pb.Finding{}
		if err := proto.Unmarshal(alert.Finding, finding); err != nil {
			return nil, 0, err
		}
		before := len(finding.Transactions)
		finding.Transactions = slices.DeleteFunc(finding.Transactions, func(t *pb.Transaction) bool {
			return slices.ContainsFunc([]string{t.RequesterId, t.CustomerId, t.FromAccount, t.ToAccount}, isName)
		})
		dropped += before - len(finding.Transactions)
		if alerts[i].Finding, err = proto.Marshal(finding); err != nil {
			return nil, 0, err
		}
	}
	rest, err = json.Marshal(alerts)
	return rest, dropped, err
}
