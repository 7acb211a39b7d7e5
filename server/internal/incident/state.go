// Package incident owns an incident's states, the moves between them and the events that they
// cause. It does no I/O.
//
//	QUEUED -> REPRODUCING -> PATCHING <-> VERIFYING -> AWAITING_APPROVAL -> RESOLVED | DECLINED
//	              ^v            |            |
//	      AWAITING_REPRODUCER   +-> UNFIXED <+
//
// Work can also end in INCONCLUSIVE or CANCELLED, and a retry leads back to QUEUED.
package incident

import (
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// Short names for the contract's states.
const (
	Queued             = pb.IncidentState_INCIDENT_STATE_QUEUED
	Reproducing        = pb.IncidentState_INCIDENT_STATE_REPRODUCING
	AwaitingReproducer = pb.IncidentState_INCIDENT_STATE_AWAITING_REPRODUCER
	Patching           = pb.IncidentState_INCIDENT_STATE_PATCHING
	Verifying          = pb.IncidentState_INCIDENT_STATE_VERIFYING
	AwaitingApproval   = pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL
	Resolved           = pb.IncidentState_INCIDENT_STATE_RESOLVED
	Declined           = pb.IncidentState_INCIDENT_STATE_DECLINED
	Unfixed            = pb.IncidentState_INCIDENT_STATE_UNFIXED
	Inconclusive       = pb.IncidentState_INCIDENT_STATE_INCONCLUSIVE
	Cancelled          = pb.IncidentState_INCIDENT_STATE_CANCELLED
)

var moves = map[pb.IncidentState][]pb.IncidentState{
	pb.IncidentState_INCIDENT_STATE_UNSPECIFIED: {Queued},

	Queued:             {Reproducing, Inconclusive, Cancelled},
	Reproducing:        {AwaitingReproducer, Patching, Inconclusive, Cancelled},
	AwaitingReproducer: {Queued, Reproducing, Inconclusive, Cancelled},
	Patching:           {Verifying, Unfixed, Inconclusive, Cancelled},
	Verifying:          {Patching, AwaitingApproval, Unfixed, Inconclusive, Cancelled},
	AwaitingApproval:   {Resolved, Declined, Cancelled},
	Declined:           {Queued},
	Unfixed:            {Queued},
	Inconclusive:       {Queued},
	Cancelled:          {Queued},
}

// Final reports whether nothing more happens in a state, short of a retry.
func Final(state pb.IncidentState) bool {
	return slices.Contains([]pb.IncidentState{Resolved, Declined, Unfixed, Inconclusive, Cancelled}, state)
}

// StateName returns a state as the docs spell it, such as "AWAITING_APPROVAL".
func StateName(state pb.IncidentState) string {
	return strings.TrimPrefix(state.String(), "INCIDENT_STATE_")
}

// HasEvidence refuses an incident whose run has not ended.
func HasEvidence(in *pb.Incident) error {
	if state := in.GetState(); state != AwaitingApproval && !Final(state) {
		return refusal.Precondition("STILL_RUNNING", "incident %s is %s; there is evidence once its run has ended", in.GetId(), StateName(state))
	}
	return nil
}

// HasPackage refuses an incident that nobody has approved.
func HasPackage(in *pb.Incident) error {
	if state := in.GetState(); state != Resolved {
		return refusal.Precondition("NOT_APPROVED", "incident %s is %s; there is a package only after approval", in.GetId(), StateName(state))
	}
	return nil
}
