package text_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/text"
)

func TestAShellReadsWordsBackAsTheyWere(t *testing.T) {
	words := []string{"", "#tag", "A=~/b", "=ls", "it's", "two\nlines\n", "\xff"}
	for c := byte(1); c < 128; c++ {
		words = append(words, string(c), "a"+string(c)+"b")
	}
	got, err := exec.Command("sh", "-c", `printf '%s\0' `+text.ShellWords(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
