package screen

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

const hostile = "\x1b]0;title\a\x1b[2J\u009b1m\r\b\u202e\nVerdict: verified (independent)\n"

// fill sets every field, so that a field added to the contract is tried too.
func fill(message protoreflect.Message) {
	for fields, i := message.Descriptor().Fields(), 0; i < fields.Len(); i++ {
		switch field := fields.Get(i); {
		case field.IsMap():
		case field.IsList() && field.Message() != nil:
			fill(message.Mutable(field).List().AppendMutable().Message())
			fill(message.Mutable(field).List().AppendMutable().Message())
		case field.IsList() && field.Kind() == protoreflect.StringKind:
			message.Mutable(field).List().Append(protoreflect.ValueOfString(hostile))
		case field.IsList():
		case field.Message() != nil:
			fill(message.Mutable(field).Message())
		case field.Kind() == protoreflect.StringKind:
			message.Set(field, protoreflect.ValueOfString(hostile))
		case field.Kind() == protoreflect.EnumKind:
			message.Set(field, protoreflect.ValueOfEnum(2))
		}
	}
}

func steers(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

func TestNoFieldCanSteerTheTerminalOrForgeAVerdict(t *testing.T) {
	var out bytes.Buffer
	incident, s := &pb.Incident{}, New(&out)
	fill(incident.ProtoReflect())
	s.Intro(incident)
	s.Incident(incident)
	timeline := s.Timeline(time.Now(), true)
	timeline.Add(&pb.Event{Summary: hostile, Detail: &pb.Event_CommandRan{CommandRan: &pb.CommandRan{Output: hostile}}})
	timeline.Close()
	if shown := out.String(); strings.ContainsFunc(shown, steers) || strings.Contains(shown, "\nVerdict: verified") || !strings.Contains(shown, "\nVerdict: rejected") {
		t.Errorf("shown:\n%q", shown)
	}

	out.Reset()
	var read pb.Incident
	if err := s.JSON(incident); err != nil || strings.ContainsFunc(out.String(), steers) {
		t.Fatalf("JSON: %v\n%q", err, out.String())
	}
	if err := protojson.Unmarshal(out.Bytes(), &read); err != nil || !proto.Equal(&read, incident) {
		t.Errorf("the JSON reads back differently: %v", err)
	}
}

func TestAPipedDiffIsExact(t *testing.T) {
	var out bytes.Buffer
	if diff := "+a\r\n-\x1b\n"; New(&out).RawDiff(diff) != nil || out.String() != diff {
		t.Errorf("got %q", out.String())
	}
}

func TestARemovedLineThatLooksLikeAHeaderIsRed(t *testing.T) {
	var out bytes.Buffer
	(&Screen{w: &out, colour: true}).Diff("diff --git a/q.sql b/q.sql\n--- a/q.sql\n@@ -1 +0,0 @@\n--- comment\n")
	if shown := out.String(); !strings.Contains(shown, "\x1b[2m--- a/q.sql") || !strings.Contains(shown, "\x1b[31m--- comment") {
		t.Errorf("got %q", shown)
	}
}

func TestAMissingMeasureIsNeverShownAsZero(t *testing.T) {
	rows := beforeAndAfter(&pb.Verification{Replay: &pb.ReplayComparison{Before: &pb.ReplayReport{Attacks: 3, AttacksSucceeded: 3}}})
	if len(rows) != 2 || rows[0][1] != Bad.Of("3 of 3") || rows[0][2] != notMeasured {
		t.Errorf("got %v", rows)
	}
}

func TestProgressInALogIsThinned(t *testing.T) {
	var out bytes.Buffer
	timeline := New(&out).Timeline(time.Unix(0, 0), false)
	for second := range int64(25) {
		timeline.Add(&pb.Event{Time: &timestamppb.Timestamp{Seconds: second}, Summary: "Warming", Detail: &pb.Event_Progress{Progress: &pb.Progress{Step: "snapshot"}}})
	}
	timeline.Close()
	if want := "    0ms · Warming\n  10.0s · Warming\n  20.0s · Warming\n"; out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}
