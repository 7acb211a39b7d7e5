package text_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/text"
)

func TestEndsKeepsTheExceptionOfATraceback(t *testing.T) {
	got := text.Ends("Traceback:\n"+strings.Repeat("  a främe\n", 100)+"OSError: refused", 40)
	if !strings.HasPrefix(got, "Traceback: a") || !strings.HasSuffix(got, "OSError: refused") || len([]rune(got)) != 40 {
		t.Errorf("got %q", got)
	}
}
