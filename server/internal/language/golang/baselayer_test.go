package golang_test

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func shell(t *testing.T, lab *target.Lab, script string) string {
	t.Helper()
	workspace, err := lab.Open(t.Context(), "test", lab.Base)
	if err != nil {
		t.Fatal(err)
	}
	defer workspace.Close()
	result, err := workspace.Exec(t.Context(), sandbox.Command{Args: []string{"sh", "-c", script}})
	if err != nil {
		t.Fatal(err)
	}
	return string(result.Stdout)
}

func TestANewBaseTakesOverWhatIsUnchangedAndNothingElse(t *testing.T) {
	t.Parallel()
	module := "example.com/" + strings.ToLower(rand.Text())
	base := func(word string) *target.Lab {
		return targettest.Lab(t, "-- go.mod --\nmodule "+module+"\ngo 1.22\n-- low/low.go --\npackage low\nvar Word = \""+word+"\"\n"+
			"-- top/t_test.go --\n"+testOf("top", `"`+module+`/low"`, `if len(low.Word) != 9 { t.Fail() }`)+
			"-- apart/t_test.go --\n"+testOf("apart", "", ""))
	}
	first := base("FIRSTWORD")
	expect(t, build(t, first, first.Base, language.Plan{}), language.Selection{}, results{"top:TestIt": passed, "apart:TestIt": passed})
	// The mark goes wherever this binary is copied, and a new link would lack it.
	markBinary(t, shell(t, first, "grep -l apart /snapshot/go-base/ids/* | xargs basename"))

	second := base("SECONDWORD")
	expect(t, build(t, second, second.Base, language.Plan{}), language.Selection{}, results{"top:TestIt": failed, "apart:TestIt": passed})
	if got := shell(t, second, "grep -rl MARKED /snapshot/go-base; grep -rl FIRSTWORD /snapshot/go-base*"); got != "/snapshot/go-base/tests/work/apart/package.test\n" {
		t.Errorf("from the first base came:\n%s", got)
	}
}

func markBinary(t *testing.T, id string) {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(bwraptest.CacheDir(), "*/snapshots/*/data/ids", strings.TrimSpace(id)))
	if len(found) != 1 {
		t.Fatalf("layers with the binary %q: %q", id, found)
	}
	binary, err := os.OpenFile(filepath.Join(found[0], "../../tests/work/apart/package.test"), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = binary.WriteString("MARKED")
	}
	if err = errors.Join(err, binary.Close()); err != nil {
		t.Fatal(err)
	}
}
