package search

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestASeriesAgreesWithFreshProcesses(t *testing.T) {
	t.Parallel()
	r, edits := prepared(t, broken(t, fixture(t, "library"), standingCheck, ""), "loans:TestSuspended", 300)
	together := runAll(t, r, edits)
	if r.pursuit.usual == (wire.Step{}) {
		t.Fatal("the edits did not share processes")
	}
	r.pursuit.usual = wire.Step{}
	alone, passed := runAll(t, r, edits), 0
	for mutant := 1; mutant <= len(edits); mutant++ {
		if together[mutant] != alone[mutant] {
			t.Errorf("passes in a series: %v, alone: %v: %s", together[mutant], alone[mutant], change(edits[mutant-1]))
		}
	}
	for pass := range maps.Values(alone) {
		if pass {
			passed++
		}
	}
	if passed == 0 {
		t.Error("no edit passed")
	}
}

func TestAFailureThatPrintsAddressesAndTimesStillRepeats(t *testing.T) {
	t.Parallel()
	r, _ := prepared(t, broken(t, fixture(t, "library", "service"), standingCheck, ""), "web:TestForbidden", 1)
	if r.goals[0].Idle == 0 && r.pursuit.usual == (wire.Step{}) {
		t.Errorf("no series for:\n%s", r.goals[0].Output)
	}
}

const stateful = `-- go.mod --
module example.com/price

go 1.22
-- price.go --
package price

import "sync"

var (
	rate   = 2
	once   sync.Once
	stored int
	first  = Early()
)

func Plain() int {
	n := 1
	return n * rate
}

func Stored() int {
	once.Do(func() {
		stored = 2
	})
	return stored
}

func Early() int {
	n := 2
	return n
}
-- price_test.go --
package price

import "testing"

func want(t *testing.T, got int) {
	if got != 6 {
		t.Fatal(got)
	}
}

func TestPlain(t *testing.T)  { want(t, Plain()) }
func TestStored(t *testing.T) { want(t, Stored()) }
func TestEarly(t *testing.T)  { Early(); want(t, first) }
`

func TestStateThatOutlivesARunHidesNoFix(t *testing.T) {
	t.Parallel()
	for test, c := range map[string]struct{ statement, wrong, right string }{
		"TestPlain":  {"n := 1", "n := func() int { rate = 0; return 1 }()", "n := 3"},
		"TestStored": {"stored = 2", "stored = 3", "stored = 6"},
		"TestEarly":  {"n := 2", "n := 3", "n := 6"},
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			r, _ := prepared(t, targettest.Tree(t, stateful), ".:"+test, 1)
			var batch []*program.Edit
			for _, site := range r.program.Sites {
				if site.Node != nil && strings.HasPrefix(site.File.Text(site.Node), c.statement) {
					for _, text := range []string{c.wrong, c.right} {
						batch = append(batch, &program.Edit{Site: site, Splices: []program.Splice{site.File.Replace(site.Node, text)}})
					}
				}
			}
			if passes := runAll(t, r, batch); passes[1] || !passes[2] {
				t.Errorf("the wrong edit passes: %v, the right one: %v", passes[1], passes[2])
			}
		})
	}
}

func TestASeriesLetsTestMainCleanUp(t *testing.T) {
	t.Parallel()
	r, _ := prepared(t, targettest.Tree(t, stateful+`-- main_test.go --
package price

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	name := os.Getenv("PATCHLANE_SERIES") + "-fixtures"
	os.Mkdir(name, 0o700)
	defer os.Remove(name)
	m.Run()
}
`), ".:TestPlain", 1)
	replies := must(r.rig.Run(t.Context(), []wire.Job{{Args: []string{"ls"}, Dir: "/work", CPU: time.Minute, Idle: time.Minute, OutputBytes: 1000}}, false))
	if left := string(replies[0].Output); r.pursuit.usual == (wire.Step{}) || !strings.Contains(left, "go.mod") || strings.Contains(left, "fixtures") {
		t.Errorf("after a series that ran as %v, there is:\n%s", r.pursuit.usual, left)
	}
}
