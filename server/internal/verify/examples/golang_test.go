package examples

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

const fraction = "units:TestFraction"

func TestAPatchFittedToTheReproducerShowsItsNeighboursUnchanged(t *testing.T) {
	request := patched(t, fraction, "units/units.go", "\tscale := 1\n", "\tif text == \"1.5k\" {\n\t\treturn 1500, nil\n\t}\n\tif len(text) == 4000 {\n\t\treturn 0, nil\n\t}\n\tscale := 1\n")
	request.CheckTests = true
	result := Find(t.Context(), request)
	wantQuestions(t, result)
	first := wantExample(t, result, `changed: Parse("1.5k"): error: `, "→ 1500 (the reproducer)")
	wantExample(t, result, "as before: ", `(the reproducer, with "1.5k" as "2.5k")`)
	if first != result.Examples[0] || !strings.Contains(linesOf(result), "None reached units/units.go:20.") {
		t.Error("the reproducer should come first, and the line that nothing runs should be named")
	}
	for _, e := range result.Examples {
		if e.GetTestOfAfter() == nil {
			t.Errorf("%s was not written as a test that passes", e.GetCall())
		}
	}
	t.Log(string(first.GetTestOfBefore().GetFile().GetContent()))

	request.CheckTests = false
	if again := Find(t.Context(), request); linesOf(again) != linesOf(result) {
		t.Errorf("a second look gave\n%s", linesOf(again))
	}
}

func TestANewCrashAndANewHangAreQuestionsAndADeliberatePanicIsNot(t *testing.T) {
	result := Find(t.Context(), patched(t, fraction, "units/units.go",
		"\tif text == \"\" {\n", "\tif text[0] == '-' {\n\t\tpanic(\"a count cannot be negative\")\n\t}\n\tfor text == \"12 \" {\n\t}\n\tif text == \"\" {\n",
		"n, err := strconv.Atoi(text)", "n, err := strconv.ParseFloat(text, 64)", "n * scale", "int(n * float64(scale))"))
	wantQuestions(t, result, "new-crash", "new-hang")
	crash := wantExample(t, result, `crashes: Parse(""): error: nothing to parse → panic: index out of range`)
	wantExample(t, result, `hangs: Parse("12 ")`)
	wantExample(t, result, "changed: ", "→ panic: a count cannot be negative")
	if asked := result.Questions[0]; asked.GetName() != crash.GetName() || asked.GetPath() != "units/units.go" || asked.GetLine() != 13 {
		t.Errorf("the question is %v", asked)
	}
}

func TestTheReproducersOwnCrashOneStepAwayIsAQuestion(t *testing.T) {
	result := Find(t.Context(), patched(t, "units:TestOneName", "units/units.go", "\treturn words[1]", "\tif name == \"Ada\" {\n\t\treturn \"\"\n\t}\n\treturn words[1]"))
	wantQuestions(t, result, "same-crash")
	wantExample(t, result, "still crashes: Initial(", "(the reproducer, with")
}

func TestAChangedConstantIsSeenThroughItsUsers(t *testing.T) {
	result := Find(t.Context(), patched(t, fraction, "units/units.go", "kilo = 1000", "kilo = 1024"))
	wantExample(t, result, `changed: Parse("7k"): 7000 → 7168 (from TestUnits)`)
}

func TestStateIsSeenThroughLaterCallsAndNoiseIsNoChange(t *testing.T) {
	request := patched(t, "cart:TestAddingTwice", "cart/cart.go", "\tc.items[item] = count\n", "\tif count > 0 {\n\t\tc.items[item] += count\n\t}\n")
	request.CheckTests = true
	result := Find(t.Context(), request)
	wantQuestions(t, result)
	first := wantExample(t, result, `changed: c.Add("tea", 3); c.Count("tea"): 3 → 5 (the reproducer)`)
	wantExample(t, result, `changed: c.Add("jam", -1); c.Receipt("jam"): "order … at …: -1" → "order … at …: 0" (from TestReceipt, with count 1 as -1)`)
	for _, e := range result.Examples {
		if strings.Contains(e.GetCall(), "Receipt") && !strings.HasPrefix(e.GetAfter(), `"order … at …: `) {
			t.Errorf("the order's number and time are shown: %s", e.GetAfter())
		}
	}
	const want = `	c := cart.New(cart.Options{Limit: 9})
	c.Add("tea", 2)
	c.Add("tea", 3)
	got := c.Count("tea")
	if got != 5 {`
	if got := string(first.GetTestOfAfter().GetFile().GetContent()); !strings.Contains(got, want) {
		t.Errorf("the test is\n%s", got)
	}
}

func TestAHandlerIsShownByItsRequestAndAnswer(t *testing.T) {
	request := patched(t, "web:TestAnothersOrder", "web/web.go", "\tfmt.Fprintf", "\tif id == \"1\" && r.Header.Get(\"User\") != owners[id] {\n\t\thttp.Error(w, \"not yours\", 403)\n\t\treturn\n\t}\n\tfmt.Fprintf")
	request.CheckTests = true
	result := Find(t.Context(), request)
	wantQuestions(t, result)
	first := wantExample(t, result, `"/order?id=1"`, "200 order 1", "403 not yours", "(the reproducer)")
	wantExample(t, result, "as before: ", `"/order?id=2"`, "200 order 2")
	if got := string(first.GetTestOfAfter().GetFile().GetContent()); !strings.Contains(got, "answer.Code != 403") {
		t.Errorf("the test is\n%s", got)
	}
}

func TestTestsThatDoNotBuildAreAGapAndNoQuestion(t *testing.T) {
	result := Find(t.Context(), patched(t, fraction, "units/units.go", "func Initial(", "func Renamed("))
	if wantQuestions(t, result); !strings.Contains(linesOf(result), "Could not look at units: its tests do not build") {
		t.Error("the gap is not named")
	}
}

func TestAPanicThroughTheLogIsDeliberateToo(t *testing.T) {
	result := Find(t.Context(), patched(t, fraction, "units/units.go", `"strconv"`, "\"log\"\n\t\"strconv\"",
		"\tif text == \"\" {\n", "\tif text == \"7k\" {\n\t\tlog.Panic(\"not seven\")\n\t}\n\tif text == \"\" {\n"))
	wantExample(t, result, `changed: Parse("7k")`, "panic: not seven")
	wantQuestions(t, result)
}

const descend = "func descend(n int) int {\n\tvar frame [100]int\n\tif frame[n%100] = n; n == 0 {\n\t\treturn 0\n\t}\n\treturn descend(n-1) + frame[(n+1)%100]\n}\n\n// Initial"

func TestADeepRecursionIsNoCrashAndAnEndlessOneIs(t *testing.T) {
	// The first takes about 80 MB of stack.
	result := Find(t.Context(), patched(t, fraction, "units/units.go", "// Initial", descend,
		"\tscale := 1\n", "\tif text == \"13\" {\n\t\treturn descend(100000), nil\n\t}\n\tif text == \"3m \" {\n\t\treturn descend(1 << 60), nil\n\t}\n\tscale := 1\n"))
	wantQuestions(t, result, "new-crash")
	wantExample(t, result, `changed: Parse("13"): 13 → 0`)
	wantExample(t, result, `crashes: Parse("3m ")`, "fatal: stack overflow")
}

// stalling is a program that has no time for a fresh batch.
type stalling struct{ example.Program }

func (p stalling) Run(ctx context.Context, batch example.Batch) ([]example.Run, error) {
	if batch.Fresh {
		batch.Deadline = time.Now()
	}
	return p.Program.Run(ctx, batch)
}

func TestACrashIsAskedAboutThoughNoTimeIsLeft(t *testing.T) {
	s := newSearch(patched(t, fraction, "units/units.go", `text == ""`, "text[0] == 0"))
	defer s.pool.Close()
	s.started = time.Now()
	if err := cmp.Or(s.open(t.Context()), s.explore(t.Context())); err != nil {
		t.Fatal(err)
	}
	s.started = s.started.Add(-2 * s.Allowance)
	for _, wantGaps := range []int{0, 1} {
		shown, err := s.confirmed(t.Context())
		if err != nil || !shown[0].isQuestion() || len(s.report.Gaps) != wantGaps {
			t.Errorf("the first example is %v, with gaps %v and error %v", s.describe(shown[0]), s.report.Gaps, err)
		}
		s.patch.program = stalling{s.patch.program}
	}
}
