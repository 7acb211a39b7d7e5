package golang_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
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

func TestTheCacheOfABaseHoldsNoTestBinaryAndNothingOfAnEarlierBase(t *testing.T) {
	t.Parallel()
	module := "example.com/" + strings.ToLower(rand.Text())
	base := func(word string) *target.Lab {
		return targettest.Lab(t, "-- go.mod --\nmodule "+module+"\ngo 1.22\n-- low/low.go --\npackage low\nvar Word = \""+word+"\"\n"+
			"-- top/t_test.go --\n"+testOf("top", `"`+module+`/low"`, `if len(low.Word) != 9 { t.Fail() }`)+
			"-- apart/t_test.go --\n"+testOf("apart", "", ""))
	}
	first := base("FIRSTWORD")
	expect(t, build(t, first, first.Base, language.Plan{}), language.Selection{}, results{"top:TestIt": passed, "apart:TestIt": passed})

	second := base("SECONDWORD")
	expect(t, build(t, second, second.Base, language.Plan{}), language.Selection{}, results{"top:TestIt": failed, "apart:TestIt": passed})
	if got := shell(t, second, "grep -rl FIRSTWORD /snapshot/go-base*; find /snapshot/go-base -name '*.test'"); got != "" {
		t.Errorf("the cache holds:\n%s", got)
	}
	if shell(t, second, "grep -rl SECONDWORD /snapshot/go-base/cache") == "" {
		t.Error("the cache lacks the base")
	}
}
