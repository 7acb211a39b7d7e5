// Package thread keeps Patchlane's one comment under a pull request, and reads its maintainers' answers.
package thread

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/delivery/forge"
)

const (
	marker  = "<!-- patchlane -->\n"
	command = "/patchlane accept"
)

// ErrMoved means that the pull request's newest commit is another than the one that was judged.
var ErrMoved = errors.New("the pull request is at another commit")

// Thread is the comments of one pull request, for one of its commits.
type Thread struct {
	Forge  forge.Forge
	Number int
	// Commit is a full id. An author could make another commit with the same short one.
	Commit string
}

func (t Thread) read(ctx context.Context) (*forge.PullRequest, error) {
	pull, err := t.Forge.PullRequest(ctx, t.Number)
	if err == nil && pull.Head != t.Commit {
		return nil, ErrMoved
	}
	return pull, err
}

// Post replaces Patchlane's comment. If there is none, it adds one only if create is set.
func (t Thread) Post(ctx context.Context, body string, create bool) error {
	pull, err := t.read(ctx)
	if err != nil {
		return err
	}
	for _, comment := range pull.Comments {
		if comment.Ours && strings.HasPrefix(comment.Body, strings.TrimSpace(marker)) {
			return t.Forge.Comment(ctx, t.Number, comment.ID, marker+body)
		}
	}
	if !create {
		return nil
	}
	return t.Forge.Comment(ctx, t.Number, 0, marker+body)
}

// Answers are the questions that maintainers accepted for a commit.
type Answers struct {
	Names []string
	// By names the maintainers.
	By []string
	// Ignored says, for each answer that does not count, whose it is and why.
	Ignored []string
}

// Answers reads the comments that begin with lines from AnswerLine.
func (t Thread) Answers(ctx context.Context) (answers Answers, err error) {
	pull, err := t.read(ctx)
	if err != nil {
		return answers, err
	}
	maintains := map[forge.User]bool{}
	for _, comment := range pull.Comments {
		names, author := acceptedIn(comment.Body, t.Commit), comment.Author
		if len(names) == 0 {
			if strings.HasPrefix(comment.Body, command) {
				answers.Ignored = append(answers.Ignored, author.Name+" did not give this commit's full id and a name")
			}
			continue
		}
		if _, asked := maintains[author]; !asked {
			if maintains[author], err = t.Forge.Maintains(ctx, author); err != nil {
				return Answers{}, err
			}
		}
		switch {
		case author.ID == pull.Author.ID:
			answers.Ignored = append(answers.Ignored, author.Name+" is the pull request's author")
		case !maintains[author]:
			answers.Ignored = append(answers.Ignored, author.Name+" is no maintainer")
		case comment.Edited:
			answers.Ignored = append(answers.Ignored, author.Name+"'s comment was edited, so it must be posted again")
		default:
			answers.Names, answers.By = append(answers.Names, names...), append(answers.By, author.Name)
		}
	}
	answers.By = slices.Compact(slices.Sorted(slices.Values(answers.By)))
	return answers, nil
}

// AnswerLine is the comment that accepts a question, as one printable line.
func AnswerLine(commit, name string) string {
	if name != text.Line(name, len(name)) || strings.ContainsAny(name, "\"`") {
		// A page shows a run of spaces as one.
		name = strings.ReplaceAll(strconv.QuoteToASCII(name), "  ", ` \x20`)
	}
	return command + " " + commit + " " + name
}

// acceptedIn stops at the first other line, so that an answer which is quoted or discussed is none.
func acceptedIn(body, commit string) (names []string) {
	for line := range strings.Lines(body) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		name, ok := strings.CutPrefix(strings.Trim(line, "`"), command+" "+commit+" ")
		if !ok {
			break
		}
		name = strings.TrimSpace(name)
		if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			name = unquoted
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}
