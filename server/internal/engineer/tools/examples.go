package tools

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
)

// revisingTime is how long a patch is held for an engineer that has seen its examples. One that
// submits and leaves loses only this time.
const revisingTime = time.Minute

var revisingNote = fmt.Sprintf(`Check each against the finding. One that is "as before" may still have the bug, and one that changed may not have been meant to.
If they are right, call %s again. If not, revise the patch first: you get no second look. Unless you make a call within %d seconds, it goes to the verifier as it is.`,
	SubmitReport, int(revisingTime.Seconds()))

// holdForRevision shows a first patch's examples, and keeps the session open so that the engineer
// can revise it once. It returns nothing where there is nothing to show.
func (s *Session) holdForRevision(ctx context.Context, proposal *engineer.Proposal) string {
	if s.held != nil || s.task.Examples == nil {
		return ""
	}
	lines := wording.Examples(s.task.Examples(ctx, s.base(), proposal.Tree))
	if lines == nil {
		return ""
	}
	s.held = &Work{Proposal: proposal}
	s.waiting = time.AfterFunc(revisingTime, func() { s.stop(errEnded) })
	shown := strings.Join(lines, "\n")
	if s.task.Withhold != nil {
		shown = s.task.Withhold(shown)
	}
	return prompt.Data("What your patch does", shown) + "\n" + revisingNote
}

// Settle ends the work with the patch that is being held, if one is. It is for an engineer that has
// stopped without handing in another.
func (s *Session) Settle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held != nil {
		s.stop(errEnded)
	}
	return s.held != nil
}
