package evidence

import (
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

// examples shows what the patch does, and how far the search for that went.
func (p *page) examples(v *pb.Verification) {
	if v.GetExampleSearch() == nil {
		return
	}
	p.printf("\n## Examples\n\nEach is one call, with its result without the patch → with it.\n\n")
	for _, e := range v.GetExamples() {
		p.printf("    %s\n", wording.Example(e))
	}
	for _, sentence := range wording.ExampleSearch(v.GetExampleSearch()) {
		p.printf("\n%s\n", markdown(sentence, 600))
	}
}
