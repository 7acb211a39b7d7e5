package screen

import (
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

// runs writes what each run was told and what a person made of it, once there has been a retry.
func (s *Screen) runs(runs []*pb.Run) {
	if len(runs) < 2 {
		return
	}
	s.Heading("Runs")
	var rows [][]Span
	for _, run := range runs {
		var said []string
		if run.Guidance != "" {
			said = append(said, "guidance: "+text.Line(run.Guidance, 200))
		}
		if decision := run.Decision; decision != nil {
			said = append(said, strings.TrimSuffix("decided by "+decision.Caller+": "+text.Line(decision.Comment, 200), ": "))
		}
		rows = append(rows, []Span{Plain.Ofs("%d", run.Number), Plain.Of(strings.Join(run.Engineers, ", ")), State(run.State), Faint.Of(strings.Join(said, "; "))})
	}
	s.table("  ", nil, rows)
}
