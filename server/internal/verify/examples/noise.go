package examples

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// unsteady stands for a part of a result that differs from run to run.
const unsteady = "…"

// mostHidden is how many words of a result may differ between runs. With more it is another result altogether.
const mostHidden = 4

var (
	// moment matches "2026-03-09T10:41:07.5Z" and "2026-03-09 10:41:07 +0000 UTC m=+0.01".
	moment = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d| [+-]\d{4} \w+( m=\S+\d)?)?`)
	// unixTime matches "1798917857.515" and, in milliseconds, "1798917857515".
	unixTime = regexp.MustCompile(`\b\d{10}(\d{3}){0,3}(\.\d+)?\b`)
	// address matches "0xc000012345".
	address = regexp.MustCompile(`\b0x[0-9a-f]{9,12}\b`)
	// word matches a run that varies as a whole, such as "txn_17" or "1.25ms", or else one character.
	word = regexp.MustCompile(`(?s)[\w.+/-]+|.`)
)

func isRecent(when time.Time) bool { return time.Since(when).Abs() < 48*time.Hour }

// withoutClock hides addresses and the present time. Two runs in one second would agree on the time by
// chance, and those in one sandbox on a file's.
func withoutClock(result string) string {
	if strings.Contains(result, "0x") {
		result = address.ReplaceAllString(result, unsteady)
	}
	// The first digits of a Unix time stand for months.
	if strings.Contains(result, strconv.FormatInt(time.Now().Unix(), 10)[:3]) {
		result = unixTime.ReplaceAllStringFunc(result, func(number string) string {
			if seconds, _ := strconv.ParseInt(number[:10], 10, 64); isRecent(time.Unix(seconds, 0)) {
				return unsteady
			}
			return number
		})
	}
	if strings.Count(result, ":") < 2 || strings.Count(result, "-") < 2 {
		return result
	}
	return moment.ReplaceAllStringFunc(result, func(when string) string {
		if day, err := time.Parse(time.DateOnly, when[:len(time.DateOnly)]); err == nil && isRecent(day) {
			return unsteady
		}
		return when
	})
}

// tidy gives a call the form in which it is compared.
func tidy(call example.Call) example.Call {
	if call.Outcome == example.Hung || call.Outcome == example.Exhausted {
		// An endless loop that allocates meets either limit first, by chance.
		call.Outcome, call.Result, call.Blocks = example.Hung, "does not return", nil
	}
	call.Text, call.Given, call.Result = withoutClock(call.Text), withoutClock(call.Given), withoutClock(call.Result)
	call.State = slices.Clone(call.State)
	for i, line := range call.State {
		call.State[i] = withoutClock(line)
	}
	return call
}

// settle hides, in one side's call and in the other's, what differs in a second run of the first.
// It reports false if the two runs have too little in common.
func settle(call *example.Call, again example.Call, other *example.Call) bool {
	if call.Outcome != again.Outcome {
		return false
	}
	for _, line := range slices.Clone(call.State) {
		if !slices.Contains(again.State, line) {
			name, _, _ := strings.Cut(line, " = ")
			sets := func(line string) bool { return strings.HasPrefix(line+" = ", name+" = ") }
			call.State, other.State = slices.DeleteFunc(slices.Clone(call.State), sets), slices.DeleteFunc(slices.Clone(other.State), sets)
		}
	}
	if call.Result == again.Result {
		return true
	}
	first, second, others := word.FindAllString(call.Result, -1), word.FindAllString(again.Result, -1), word.FindAllString(other.Result, -1)
	if len(first) != len(second) {
		return false
	}
	hidden := 0
	for i := range first {
		if first[i] != second[i] {
			hidden++
			first[i] = unsteady
			if len(others) == len(first) {
				others[i] = unsteady
			}
		}
	}
	call.Result, other.Result = strings.Join(first, ""), strings.Join(others, "")
	return call.Result != unsteady && hidden <= mostHidden
}

// onlyReordered reports whether two results have the same words.
func onlyReordered(a, b string) bool {
	sorted := func(result string) []string { return slices.Sorted(slices.Values(word.FindAllString(result, -1))) }
	return len(a) == len(b) && slices.Equal(sorted(a), sorted(b))
}
