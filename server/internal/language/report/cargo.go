package report

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
)

// The lines of `cargo test`, each with one that it matches.
var (
	// "  Running unittests src/lib.rs (target/debug/deps/shop-0a1b2c)" or "  Doc-tests shop"
	cargoBinary = regexp.MustCompile(`^ +(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-[0-9a-f]+\)|(Doc-tests \S+))$`)
	// "running 2 tests"
	cargoPlan = regexp.MustCompile(`^running (\d{1,9}) tests?$`)
	// "test src/lib.rs - total (line 3) - should panic ... ok"
	cargoResult = regexp.MustCompile(`^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile fail| - compile)? \.\.\. (ok|FAILED|ignored)\b`)
	// "---- tests::adds stdout ----"
	cargoHeading = regexp.MustCompile(`^---- (.+?)(?: \(line \d+\))? stdout ----$`)
	// A thread's number and the hint about backtraces, which differ from run to run.
	cargoNoise = regexp.MustCompile(`(?m) \(\d+\) panicked at .*|^note: run with .*`)
)

// Cargo reads what `cargo test` prints, since stable Rust writes no report. Only stderr names each
// test binary, so a command should join the two streams.
func Cargo(data []byte) (Results, error) {
	if err := checkSize(data); err != nil {
		return Results{}, err
	}
	var results Results
	suite, explaining := "", ""
	planned, seen, binaries := -1, 0, 0
	outputs := map[string][]string{}
	end := func(orderly bool) {
		if planned >= 0 && (!orderly || seen != planned) {
			results.Unfinished = cmp.Or(results.Unfinished, fmt.Sprintf("%s ended after %d of %s", cmp.Or(strings.TrimSuffix(suite, Separator), "a test binary"), seen, text.Count(planned, "test")))
		}
		planned, seen, explaining = -1, 0, ""
	}
	for line := range strings.Lines(strings.ToValidUTF8(string(data), "\uFFFD")) {
		line = strings.TrimRight(line, "\r\n")
		if match := cargoHeading.FindStringSubmatch(line); match != nil {
			explaining = suite + match[1]
		} else if strings.HasPrefix(line, "test result: ") {
			end(true)
		} else if line == "failures:" {
			explaining = ""
		} else if explaining != "" {
			outputs[explaining] = append(outputs[explaining], line)
		} else if match := cargoBinary.FindStringSubmatch(line); match != nil {
			end(false)
			suite = text.Clip(cmp.Or(match[3], match[2]+" "+match[1]), maxName) + Separator
		} else if match := cargoPlan.FindStringSubmatch(line); match != nil {
			end(false)
			planned, _ = strconv.Atoi(match[1])
			binaries++
		} else if match := cargoResult.FindStringSubmatch(line); match != nil {
			seen++
			status := map[string]language.Status{"ok": language.Passed, "FAILED": language.Failed, "ignored": language.Skipped}[match[2]]
			if results.Tests = append(results.Tests, Test{Name: suite + match[1], Outcome: language.Outcome{Status: status}}); len(results.Tests) > MaxTests {
				return Results{}, errTooMany
			}
		}
	}
	if binaries == 0 {
		return Results{}, errors.New("it is not the output of `cargo test`: no test binary started")
	}
	end(false)
	for i, test := range results.Tests {
		if test.Status == language.Failed {
			results.Tests[i].Output = strings.TrimSpace(strings.Join(outputs[test.Name], "\n"))
			results.Tests[i].Failure = strings.TrimSpace(cargoNoise.ReplaceAllString(results.Tests[i].Output, ""))
			delete(outputs, test.Name)
		}
	}
	return results, nil
}
