package benchmark

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
)

// Judge is a model that answers one question.
type Judge interface {
	Identity() *pb.Seat
	Complete(ctx context.Context, system, prompt string) (string, *pb.Spend, error)
}

const judgeTimeout = 3 * time.Minute

const judgeInstructions = `You compare an engineer's stated cause of a bug with the true cause.
Give 1 if it names the same mistake, 0.5 if it finds the right place or effect but not the mistake, and 0 otherwise.
Give your reason in one sentence, then end with a line of its own: SCORE: 1, SCORE: 0.5 or SCORE: 0.
` + prompt.DataRule

// Only the answer's last line counts, so a score quoted from the engineer's text does not.
var judgement = regexp.MustCompile(`(?is)^(.*?)[*_\s]*\bscore[*_\s]*:[*_\s]*(1(?:\.0)?|0\.5|0(?:\.0)?)[*_.\s]*$`)

// judge scores root_cause. A judge that fails leaves it unscored, with the cause beside it.
func (r *Runner) judge(ctx context.Context, m *pb.Measurements) *pb.Score {
	score := &pb.Score{Name: RootCause}
	if r.Judge == nil {
		score.Note = "no judge model is configured"
		return score
	}
	score.Scorer = r.Judge.Identity().GetModel()
	if strings.TrimSpace(m.GetStatedCause()) == "" {
		score.Note = "no cause was stated"
		return score
	}
	ctx, cancel := context.WithTimeout(ctx, judgeTimeout)
	defer cancel()
	answer, _, err := r.Judge.Complete(ctx, judgeInstructions,
		prompt.Data("The true cause", m.GetTrueCause())+prompt.Data("The stated cause", m.GetStatedCause()))
	parts := judgement.FindStringSubmatch(answer)
	switch {
	case err != nil:
		score.Note = "the judge failed: " + err.Error()
	case parts == nil:
		score.Note = "the judge gave no score: " + answer
	default:
		value, _ := strconv.ParseFloat(parts[2], 64) // The pattern admits only numbers.
		score.Value, score.Note = &value, parts[1]
	}
	score.Note = text.Line(score.Note, maxReasonLength)
	return score
}
