package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/stored"
)

// An incident is stored in three records and a list of transactions, so that an event does not cost a
// rewrite of them all.
const (
	// bodyRecord has what events change, and only the headings of the finding, patch and verification.
	bodyRecord    = "incident"
	findingRecord = "finding"
	// workRecord has the reproduction, earlier runs, the attempts and what came of them. It is merged over the body,
	// which holds all that itself until the first Update.
	workRecord = "work"
)

func readBody(ctx context.Context, db querier, id string) (*pb.Incident, error) {
	body, err := readRecord(ctx, db, id, bodyRecord)
	if err != nil {
		return nil, err
	}
	in := &pb.Incident{}
	return in, proto.Unmarshal(body, in)
}

// How much of an incident readParts reads.
const withTransactions, withoutTransactions = true, false

// part is a record, or a batch of transactions.
type part struct {
	name    string
	batch   int
	content []byte
}

// readParts takes one statement, so that the parts are of one moment.
func readParts(ctx context.Context, db querier, id string, transactions bool) (*pb.Incident, error) {
	query := `SELECT name, 0, content FROM records WHERE incident_id = $1 AND name IN ($2, $3, $4)`
	if transactions {
		query += ` UNION ALL SELECT '', batch, content FROM transactions WHERE incident_id = $1`
	}
	parts, err := collect(ctx, db, func(rows *sql.Rows, p *part) error { return rows.Scan(&p.name, &p.batch, &p.content) },
		query, id, bodyRecord, findingRecord, workRecord)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, UnknownIncident(id)
	}
	return joinParts(parts)
}

func joinParts(parts []part) (*pb.Incident, error) {
	slices.SortFunc(parts, func(a, b part) int { return a.batch - b.batch })
	records, list, merge := map[string][]byte{}, &pb.Finding{}, proto.UnmarshalOptions{Merge: true}
	for _, p := range parts {
		if p.name != "" {
			records[p.name] = p.content
		} else if err := merge.Unmarshal(p.content, list); err != nil {
			return nil, err
		}
	}
	in := &pb.Incident{Finding: &pb.Finding{}}
	err := errors.Join(merge.Unmarshal(records[bodyRecord], in), proto.Unmarshal(records[findingRecord], in.GetFinding()), merge.Unmarshal(records[workRecord], in))
	if err != nil {
		return nil, err
	}
	if whole := incident.LastVerification(in); whole != nil && in.GetVerification() != nil {
		in.Verification = whole
	}
	stored.CompleteIncident(in)
	slices.SortFunc(in.GetRuns(), func(a, b *pb.Run) int { return int(a.GetNumber() - b.GetNumber()) })
	if all := list.GetTransactions(); len(all) > 0 {
		listed := min(int(in.GetImpact().GetTransactions()), len(all))
		in.Finding.Transactions, in.Impact.Unreviewed = all[:listed:listed], all[listed:]
	}
	return in, nil
}

// saveParts writes the body, the finding if it was edited, and the work if withWork is set.
func (tx *Tx) saveParts(ctx context.Context, change *incident.Change, withWork bool) error {
	in, finding := change.Incident, change.Incident.GetFinding()
	if change.FindingEdited {
		rest := shallowCopy(finding)
		rest.Transactions = nil
		if err := tx.PutMessage(ctx, in.GetId(), findingRecord, rest); err != nil {
			return err
		}
	}
	if err := tx.saveAdditions(ctx, in.GetId(), change.Added); err != nil {
		return err
	}
	body := shallowCopy(in)
	body.Impact = shallowCopy(in.GetImpact())
	body.Impact.Unreviewed = nil
	body.Finding = &pb.Finding{
		Target: finding.GetTarget(), Title: finding.GetTitle(), Severity: finding.GetSeverity(), Source: finding.GetSource(),
	}
	if withWork {
		if err := tx.PutMessage(ctx, in.GetId(), workRecord, takeWork(body)); err != nil {
			return err
		}
	}
	return tx.PutMessage(ctx, in.GetId(), bodyRecord, body)
}

// takeWork moves the large parts out of a body. It leaves what summaries and webhooks tell of them.
// The verification is stored only with its attempt.
func takeWork(body *pb.Incident) *pb.Incident {
	work := &pb.Incident{}
	work.Reproduction, body.Reproduction = body.Reproduction, nil
	work.Attempts, body.Attempts = body.Attempts, nil
	work.Report, body.Report = body.Report, nil
	if present := len(body.Runs) - 1; present > 0 {
		work.Runs, body.Runs = body.Runs[:present], body.Runs[present:]
	}
	work.Leads, body.Leads = body.Leads, nil
	if patch := body.Patch; patch != nil {
		work.Patch, body.Patch = patch, &pb.Patch{Sha256: patch.GetSha256(), Rejection: patch.GetRejection()}
	}
	if v := body.Verification; v != nil {
		body.Verification = &pb.Verification{Verdict: v.GetVerdict(), Strength: v.GetStrength(), Suite: &pb.TestComparison{
			FailedOnBothSides: v.GetSuite().GetFailedOnBothSides(), SkippedOnBothSides: v.GetSuite().GetSkippedOnBothSides(),
		}}
	}
	return work
}

func shallowCopy[M proto.Message](message M) M {
	copied := message.ProtoReflect().New()
	for field, value := range message.ProtoReflect().Range {
		copied.Set(field, value)
	}
	copied.SetUnknown(message.ProtoReflect().GetUnknown())
	return copied.Interface().(M)
}
