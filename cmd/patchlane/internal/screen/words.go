package screen

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

// State returns a state in its colour.
func State(state pb.IncidentState) Span {
	return map[pb.IncidentState]Style{
		pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL:   Warn,
		pb.IncidentState_INCIDENT_STATE_AWAITING_REPRODUCER: Warn,
		pb.IncidentState_INCIDENT_STATE_RESOLVED:            Good,
		pb.IncidentState_INCIDENT_STATE_DECLINED:            Bad,
		pb.IncidentState_INCIDENT_STATE_UNFIXED:             Bad,
		pb.IncidentState_INCIDENT_STATE_INCONCLUSIVE:        Unsure,
	}[state].Of(wording.Of(state))
}

// Verdict returns a verdict in its colour, with its strength.
func Verdict(verdict pb.Verdict, strength pb.Strength) Span {
	style := map[pb.Verdict]Style{
		pb.Verdict_VERDICT_VERIFIED:     Good,
		pb.Verdict_VERDICT_REJECTED:     Bad,
		pb.Verdict_VERDICT_INCONCLUSIVE: Unsure,
		pb.Verdict_VERDICT_NEEDS_REVIEW: Warn,
	}[verdict]
	if style == Good && strength != pb.Strength_STRENGTH_INDEPENDENT {
		style = Warn
	}
	return style.Of(wording.Verdict(verdict, strength))
}

// Duration returns "84ms", "3.2s" or "4m07s".
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d, 0).Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// Time returns a time in the local zone, or nothing for nil.
func Time(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Local().Format(time.DateTime)
}

func short(digest string) string { return digest[:min(len(digest), 12)] }
