package thread

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/forge/forgetest"
	"github.com/patchlane/patchlane/server/internal/delivery/github"
)

var commit, earlier = strings.Repeat("c", 40), strings.Repeat("e", 40)

func start(t *testing.T) (*forgetest.Host, Thread) {
	host := forgetest.Start(t, forgetest.GitHub)
	host.Change(func(s *forgetest.State) { s.Head = commit })
	f, err := github.New(host.Settings)
	if err != nil {
		t.Fatal(err)
	}
	return host, Thread{f, forgetest.Number, commit}
}

func TestOnlyAnotherMaintainersOwnWordsAboutThisCommitAreAnAnswer(t *testing.T) {
	host, thread := start(t)
	maintainer := forgetest.Maintainer
	for _, comment := range []forge.Comment{
		{Author: forgetest.Author, Body: AnswerLine(commit, "by the author")},
		{Author: forgetest.Reader, Body: AnswerLine(commit, "by a reader")},
		{Author: forgetest.Stranger, Body: AnswerLine(commit, "by a stranger")},
		{Author: maintainer, Body: AnswerLine(commit, "edited"), Edited: true},
		{Author: maintainer, Body: AnswerLine(earlier, "for another commit")},
		{Author: maintainer, Body: AnswerLine(commit[:12], "for a short id")},
		{Author: maintainer, Body: "> " + AnswerLine(commit, "quoted")},
		{Author: maintainer, Body: "I will not write\n" + AnswerLine(commit, "discussed")},
		{Author: maintainer, Body: AnswerLine(commit, "TestOld") + " \r\n\r\n`" + AnswerLine(commit, "a b.yml") + "`\r\nBoth are meant."},
	} {
		host.Say(comment)
	}
	got, err := thread.Answers(t.Context())
	if err != nil || !slices.Equal(got.Names, []string{"TestOld", "a b.yml"}) || !slices.Equal(got.By, []string{maintainer.Name}) || len(got.Ignored) != 6 {
		t.Errorf("got %q, %v", got, err)
	}
	thread.Commit = earlier
	if got, err := thread.Answers(t.Context()); !errors.Is(err, ErrMoved) || got.Names != nil {
		t.Errorf("for an earlier commit: %q, %v", got, err)
	}
}

func TestEveryNameCanBeAnswered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.StringN(1, 20, -1), rapid.StringMatching("[a \"'`\n\\\\]{1,8}")).Draw(t, "name")
		line := AnswerLine(commit, name)
		if got := acceptedIn(line, commit); !slices.Equal(got, []string{name}) || strings.Contains(line, "\n") {
			t.Errorf("%q is read as %q", line, got)
		}
	})
}

func TestThereIsOneCommentAndItIsOfTheNewestCommit(t *testing.T) {
	host, thread := start(t)
	host.Say(forge.Comment{Author: forgetest.Author, Body: marker + "a copy"})
	err := errors.Join(thread.Post(t.Context(), "unwanted", false), thread.Post(t.Context(), "first", true), thread.Post(t.Context(), "second", false))
	thread.Commit = earlier
	late := thread.Post(t.Context(), "late", true)
	comments := host.State().Comments
	if err != nil || !errors.Is(late, ErrMoved) || len(comments) != 2 || comments[0].Edited || comments[1].Body != marker+"second" {
		t.Errorf("%v, %v, %+v", err, late, comments)
	}
}
