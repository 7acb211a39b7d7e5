package screen

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Word returns an enum value as people say it: "awaiting approval". It is empty for the zero value.
func Word(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	switch {
	case value.Number() == 0:
		return ""
	case known == nil:
		return fmt.Sprint("unknown ", value.Number())
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(known.Name()), prefix), "_", " "))
}

// State returns a state in its colour.
func State(state pb.IncidentState) Span {
	return map[pb.IncidentState]Style{
		pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL:   Warn,
		pb.IncidentState_INCIDENT_STATE_AWAITING_REPRODUCER: Warn,
		pb.IncidentState_INCIDENT_STATE_RESOLVED:            Good,
		pb.IncidentState_INCIDENT_STATE_DECLINED:            Bad,
		pb.IncidentState_INCIDENT_STATE_UNFIXED:             Bad,
		pb.IncidentState_INCIDENT_STATE_INCONCLUSIVE:        Unsure,
	}[state].Of(Word(state))
}

// Verdict returns a verdict in its colour, with its strength. It is the only way to show one, so
// that no claim appears stronger than its proof.
func Verdict(verdict pb.Verdict, strength pb.Strength) Span {
	style := map[pb.Verdict]Style{
		pb.Verdict_VERDICT_VERIFIED:     Good,
		pb.Verdict_VERDICT_REJECTED:     Bad,
		pb.Verdict_VERDICT_INCONCLUSIVE: Unsure,
	}[verdict]
	if verdict != pb.Verdict_VERDICT_VERIFIED {
		return style.Of(Word(verdict))
	}
	if strength != pb.Strength_STRENGTH_INDEPENDENT {
		style = Warn
	}
	return style.Ofs("%s (%s)", Word(verdict), Word(strength))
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
