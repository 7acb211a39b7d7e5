package examples

import (
	"context"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

func TestVariationsAreNewWellFormedAndTheSameEachTime(t *testing.T) {
	values := rapid.OneOf(
		rapid.Map(rapid.String(), example.Text),
		rapid.Map(rapid.Int64(), func(n int64) example.Value { return example.Value{Kind: example.Int, Text: fmt.Sprint(n)} }),
		rapid.Map(rapid.Float64Range(-1e300, 1e300), func(n float64) example.Value { return example.Value{Kind: example.Float, Text: fmt.Sprint(n)} }),
	)
	rapid.Check(t, func(t *rapid.T) {
		words, in := &vocabulary{slots: map[string][]example.Value{}}, example.Input{Value: values.Draw(t, "input")}
		for _, other := range rapid.SliceOfN(values, 0, 4).Draw(t, "others") {
			words.addConstant(other, true)
			words.learn([]example.Input{{Value: other}})
		}
		all, known := words.variations(in), map[example.Value]bool{in.Value: true}
		for _, to := range all {
			_, isWhole := new(big.Int).SetString(to.Text, 10)
			_, isNumber := new(big.Rat).SetString(to.Text)
			if known[to.Value] || to.Kind != in.Value.Kind || !utf8.ValidString(to.Text) || to.Kind == example.Int && !isWhole || to.Kind == example.Float && !isNumber {
				t.Fatalf("it became %+v", to)
			}
			known[to.Value] = true
		}
		if len(all) == 0 || !reflect.DeepEqual(all, words.variations(in)) {
			t.Fatalf("its %d variations are none, or differ the second time", len(all))
		}
	})
}

func TestRunningOutOfTimeIsSaidAndAsksNothing(t *testing.T) {
	request := patched(t, fraction, "units/units.go", `text == ""`, "text[0] == 0")
	request.Budget, request.Allowance = time.Nanosecond, 0
	result := Find(t.Context(), request)
	if wantQuestions(t, result); !strings.Contains(linesOf(result), "there was no time for 3 of 3 tests") {
		t.Error("the gap is not named")
	}
}

// sluggish is a program that takes a while to start each batch.
type sluggish struct{ example.Program }

const sluggishStart = time.Second

func (p sluggish) Run(ctx context.Context, batch example.Batch) ([]example.Run, error) {
	time.Sleep(min(sluggishStart, time.Until(batch.Deadline)))
	return p.Program.Run(ctx, batch)
}

func TestExploringLeavesTimeToFinishWhereBatchesStartSlowly(t *testing.T) {
	request := patched(t, fraction, "units/units.go", "kilo = 1000", "kilo = 1024")
	request.Budget, request.Allowance = 6*sluggishStart, 0
	s := newSearch(request)
	defer s.pool.Close()
	if err := s.open(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.patch.program, s.started = sluggish{s.patch.program}, time.Now()
	if err := s.explore(t.Context()); err != nil {
		t.Fatal(err)
	}
	if left := time.Until(s.until(1)); left < 2*sluggishStart {
		t.Errorf("%s are left to confirm the examples and to write them", left)
	}
}
