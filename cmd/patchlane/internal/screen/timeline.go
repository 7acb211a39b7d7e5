package screen

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// progressEvery is how often a step's progress gets a line of its own away from a terminal.
const progressEvery = 10 * time.Second

// Timeline writes events as they come. In a terminal it keeps a last line that shows what is going
// on, and for how long.
type Timeline struct {
	screen  *Screen
	start   time.Time
	verbose bool
	done    chan struct{}

	mu       sync.Mutex
	activity string
	frame    int
	reported map[string]time.Time
}

// Timeline starts a timeline whose times count from start. verbose adds every command and tool call
// with its output. Nothing else may write to the terminal until Close.
func (s *Screen) Timeline(start time.Time, verbose bool) *Timeline {
	t := &Timeline{screen: s, start: start, verbose: verbose, done: make(chan struct{}), reported: map[string]time.Time{}}
	if s.terminal != nil {
		go t.animate()
	}
	return t
}

// Add shows one event.
func (t *Timeline) Add(event *pb.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.activity = "working"
	switch detail := event.Detail.(type) {
	case *pb.Event_Progress:
		t.activity = event.Summary
		last, seen := t.reported[detail.Progress.Step]
		if seen && (t.screen.terminal != nil || event.Time.AsTime().Sub(last) < progressEvery) {
			return
		}
		t.reported[detail.Progress.Step] = event.Time.AsTime()
	case *pb.Event_CommandRan, *pb.Event_ToolCalled, *pb.Event_SandboxCreated, *pb.Event_SandboxDestroyed:
		if !t.verbose && !event.GetToolCalled().GetBlocked() {
			t.activity = event.Summary
			return
		}
	}
	t.erase()
	mark, style := look(event)
	lines := []string{t.screen.paint(Faint.Ofs("%7s ", Duration(event.Time.AsTime().Sub(t.start))), mark, style.Of(" "+oneLine(t.summary(event))))}
	if t.verbose {
		more := event.GetNote().GetText() + event.GetCommandRan().GetOutput() + event.GetToolCalled().GetResult()
		for line := range strings.Lines(more) {
			lines = append(lines, t.screen.paint(Faint.Of("          | "+strings.TrimRight(line, "\r\n"))))
		}
	}
	fmt.Fprintln(t.screen.w, strings.Join(lines, "\n"))
}

// summary leaves out why a proof failed or a run stopped, since the result that follows says so.
func (t *Timeline) summary(event *pb.Event) string {
	if t.verbose {
		return event.Summary
	}
	switch proof := event.GetProofMeasured(); proof.GetStatus() {
	case pb.ProofStatus_PROOF_STATUS_FAILED:
		return fmt.Sprintf("The proof %q failed", proof.Title)
	case pb.ProofStatus_PROOF_STATUS_INCONCLUSIVE:
		return fmt.Sprintf("The proof %q could not be measured", proof.Title)
	}
	switch event.GetStateChanged().GetTo() {
	case pb.IncidentState_INCIDENT_STATE_INCONCLUSIVE:
		return "Stopped: inconclusive"
	case pb.IncidentState_INCIDENT_STATE_UNFIXED:
		return "Stopped: not fixed"
	}
	return event.Summary
}

// Close takes the last line away.
func (t *Timeline) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.done)
	t.erase()
	t.activity = ""
}

func (t *Timeline) erase() {
	if t.screen.terminal != nil {
		fmt.Fprint(t.screen.w, "\r"+ansi.EraseEntireLine)
	}
}

func (t *Timeline) animate() {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-t.done:
			return
		case <-ticker.C:
			t.drawActivity()
		}
	}
}

func (t *Timeline) drawActivity() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.activity == "" {
		return
	}
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	t.frame++
	line := t.screen.paint(Faint.Ofs("%7s ", Duration(time.Since(t.start))),
		Accent.Of(string(frames[t.frame%len(frames)])), Faint.Of(" "+oneLine(t.activity)))
	// A line that wrapped could not be erased.
	fmt.Fprint(t.screen.w, "\r"+ansi.Truncate(line, t.screen.Width()-1, "…")+ansi.EraseLineRight)
}

// look returns an event's mark and the style of its summary.
func look(event *pb.Event) (Span, Style) {
	switch detail := event.Detail.(type) {
	case *pb.Event_StateChanged:
		return State(detail.StateChanged.To).Style.Of("●"), Bold
	case *pb.Event_ProofMeasured:
		return proofMark(detail.ProofMeasured.Status), Plain
	case *pb.Event_VerdictReached:
		style := Verdict(detail.VerdictReached.Verdict, detail.VerdictReached.Strength).Style
		return style.Of("◆"), style
	case *pb.Event_PatchProposed, *pb.Event_Decided:
		return Accent.Of("◆"), Plain
	case *pb.Event_Note, *pb.Event_ImpactChanged, *pb.Event_DeliveryChanged:
		return Faint.Of("·"), Plain
	}
	if event.GetToolCalled().GetBlocked() {
		return Warn.Of("!"), Plain
	}
	return Faint.Of("·"), Faint
}
