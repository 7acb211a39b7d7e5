package store

import (
	"context"
	"database/sql"
	"errors"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// An incident is stored in three records, so that an event does not cost a rewrite of all its
// transactions and diffs.
const (
	// bodyRecord has what events change, and only the headings of the finding, patch and verification.
	bodyRecord    = "incident"
	findingRecord = "finding"
	// workRecord has the reproduction, the attempts and what came of them. It is merged over the body,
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

// readWhole takes one statement, so that the parts are of one moment.
func readWhole(ctx context.Context, db querier, id string) (*pb.Incident, error) {
	found, err := collect(ctx, db, scanParts, `SELECT b.content, f.content, w.content FROM records b
		JOIN records f ON f.incident_id = $1 AND f.name = $3 LEFT JOIN records w ON w.incident_id = $1 AND w.name = $4
		WHERE b.incident_id = $1 AND b.name = $2`, id, bodyRecord, findingRecord, workRecord)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, UnknownIncident(id)
	}
	return found[0], nil
}

func scanParts(rows *sql.Rows, into **pb.Incident) error {
	var body, finding, work sql.RawBytes
	if err := rows.Scan(&body, &finding, &work); err != nil {
		return err
	}
	in, merge := &pb.Incident{Finding: &pb.Finding{}}, proto.UnmarshalOptions{Merge: true}
	*into = in
	if err := errors.Join(merge.Unmarshal(body, in), proto.Unmarshal(finding, in.GetFinding()), merge.Unmarshal(work, in)); err != nil {
		return err
	}
	if whole := incident.LastVerification(in); whole != nil && in.GetVerification() != nil {
		in.Verification = whole
	}
	return nil
}

// saveParts writes the body, the finding if it was edited, and the work if withWork is set.
func (tx *Tx) saveParts(ctx context.Context, change *incident.Change, withWork bool) error {
	in, finding := change.Incident, change.Incident.GetFinding()
	if change.FindingEdited {
		if err := tx.PutMessage(ctx, in.GetId(), findingRecord, finding); err != nil {
			return err
		}
	}
	body := shallowCopy(in)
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
	work.Leads, body.Leads = body.Leads, nil
	if patch := body.Patch; patch != nil {
		work.Patch, body.Patch = patch, &pb.Patch{Sha256: patch.GetSha256()}
	}
	if v := body.Verification; v != nil {
		body.Verification = &pb.Verification{Verdict: v.GetVerdict(), Strength: v.GetStrength(), Suite: &pb.TestComparison{
			FailedOnBothSides: v.GetSuite().GetFailedOnBothSides(), SkippedOnBothSides: v.GetSuite().GetSkippedOnBothSides(),
		}}
	}
	return work
}

func shallowCopy(in *pb.Incident) *pb.Incident {
	copied := &pb.Incident{}
	for field, value := range in.ProtoReflect().Range {
		copied.ProtoReflect().Set(field, value)
	}
	copied.ProtoReflect().SetUnknown(in.ProtoReflect().GetUnknown())
	return copied
}
