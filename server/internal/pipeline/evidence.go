package pipeline

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

// The records that hold what is too large for the incident itself.
const (
	configRecord       = "config"
	reproductionRecord = "reproduction"
	wallRecord         = "wall"
	outputRecords      = "verification/"
	promptRecords      = "prompts/"
)

// outputRecord names the output of an attempt's legs. It is stored as a verification, of which only
// that output is read.
func outputRecord(attempt *pb.Attempt) string {
	return fmt.Sprint(outputRecords, attempt.GetNumber())
}

// RecordForm says how to erase text from a record. It returns an empty message of the record's type, or
// nil for plain text. A sealed record may be searched, but never changed.
func RecordForm(name string) (message proto.Message, sealed bool) {
	switch {
	case name == reproductionRecord:
		return &pb.Reproduction{}, false
	case strings.HasPrefix(name, outputRecords):
		return &pb.Verification{}, false
	}
	return nil, !strings.HasPrefix(name, promptRecords)
}

// keepReproduction also stores the wall's list, since a later release may draw it by other rules.
func (r *run) keepReproduction(whole *pb.Reproduction) edit {
	brief := proto.CloneOf(whole)
	brief.Reproducer = nil // The finding has it.
	dropOutput(brief.GetLegs())
	wall := evidence.ListWall(r.lab.Target, whole)
	return func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
		c.Incident.Reproduction = brief
		if err := tx.PutRecord(ctx, c.Incident.GetId(), wallRecord, wall); err != nil {
			return err
		}
		return tx.PutMessage(ctx, c.Incident.GetId(), reproductionRecord, whole)
	}
}

func keepVerification(ctx context.Context, tx *store.Tx, c *incident.Change, whole *pb.Verification) error {
	output := &pb.Verification{}
	for _, leg := range whole.GetLegs() {
		output.Legs = append(output.Legs, &pb.Leg{Output: leg.GetOutput()})
	}
	brief := proto.CloneOf(whole)
	dropOutput(brief.GetLegs())
	if err := c.Judge(brief); err != nil {
		return err
	}
	return tx.PutMessage(ctx, c.Incident.GetId(), outputRecord(incident.LastAttempt(c.Incident)), output)
}

func dropOutput(legs []*pb.Leg) {
	for _, leg := range legs {
		leg.Output = nil
	}
}

// Evidence gathers all that was stored about an incident.
func (p *Pipeline) Evidence(ctx context.Context, id string) (evidence.Contents, error) {
	in, err := p.Store.Incident(ctx, id)
	if err != nil {
		return evidence.Contents{}, err
	}
	subject, err := p.storedSubject(ctx, in)
	if err != nil {
		return evidence.Contents{}, err
	}
	contents := evidence.Contents{Incident: in, Base: subject.Tree, HeldOut: subject.HeldOut, Config: subject.Config}
	if in.GetReproduction().GetReading() != pb.Reading_READING_UNSPECIFIED {
		contents.Reproduction = &pb.Reproduction{}
		if err := p.Store.Message(ctx, id, reproductionRecord, contents.Reproduction); err != nil {
			return contents, err
		}
		if contents.Wall, err = p.Store.Record(ctx, id, wallRecord); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return contents, err
		}
	}
	for _, attempt := range in.GetAttempts() {
		if err := p.restoreOutput(ctx, id, attempt); err != nil {
			return contents, err
		}
	}
	contents.Records, err = p.Store.Records(ctx, id, promptRecords)
	return contents, err
}

func (p *Pipeline) restoreOutput(ctx context.Context, id string, attempt *pb.Attempt) error {
	legs := attempt.GetVerification().GetLegs()
	if len(legs) == 0 {
		return nil
	}
	output := &pb.Verification{}
	if err := p.Store.Message(ctx, id, outputRecord(attempt), output); err != nil {
		return err
	}
	if len(output.GetLegs()) != len(legs) {
		return fmt.Errorf("attempt %d has %d legs, and the output of %d", attempt.GetNumber(), len(legs), len(output.GetLegs()))
	}
	for i, leg := range legs {
		leg.Output = output.GetLegs()[i].GetOutput()
	}
	return nil
}
