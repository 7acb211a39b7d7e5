// This example raises a demo bank incident, watches it, and approves its verified patch. It reads
// PATCHLANE_URL, and an admin's token from PATCHLANE_TOKEN.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	c, err := client.New(os.Getenv("PATCHLANE_URL"), client.Options{Token: os.Getenv("PATCHLANE_TOKEN")})
	if err != nil {
		return err
	}
	defer c.Close()

	raised, err := c.TriggerIncident(ctx, &pb.TriggerIncidentRequest{
		Subject: &pb.TriggerIncidentRequest_Scenario{Scenario: &pb.Scenario{Bugs: []*pb.Bug{{CaseId: "ownership-check"}}}},
	})
	if err != nil {
		return err
	}
	incident, err := c.Wait(ctx, raised.Incident.Id, 0, func(event *pb.Event) { fmt.Println(event.Sequence, event.Summary) })
	if err != nil {
		return err
	}
	if incident.State != pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL {
		return fmt.Errorf("no verified patch: %s", incident.Outcome.GetReason())
	}

	// The digests bind the approval to what was read.
	fmt.Print(incident.Patch.Diff)
	if _, err := c.Approve(ctx, &pb.ApproveRequest{
		IncidentId:      incident.Id,
		PatchSha256:     incident.Patch.Sha256,
		TreeSha256:      incident.Verification.Hashes.After,
		ReversalsSha256: incident.Impact.GetReversalsSha256(),
	}); err != nil {
		return err
	}
	fmt.Println("approved", incident.Id)
	return nil
}
