package screen

import (
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

// Examples writes what a patch does: each call, and under it the result without the patch and with it.
func (s *Screen) Examples(v *pb.Verification) {
	if v.GetExampleSearch() == nil {
		return
	}
	const indent = "                 "
	s.Heading("Examples", Faint.Of("  without the patch → with it"))
	for _, e := range v.GetExamples() {
		style := Bad
		switch e.GetKind() {
		case pb.ExampleKind_EXAMPLE_KIND_CHANGED:
			style = Warn
		case pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE:
			style = Plain
		}
		s.Line(style.Ofs("  %-15s", wording.Of(e.GetKind())), Bold.Of(oneLine(wording.ExampleCall(e))))
		s.Line(Plain.Of(indent + oneLine(wording.ExampleResult(e))))
		s.Line(Faint.Of(indent + oneLine(wording.ExampleOrigin(e)+" · "+e.GetName())))
	}
	for _, sentence := range wording.ExampleSearch(v.GetExampleSearch()) {
		s.Paragraph(Faint, sentence)
	}
}
