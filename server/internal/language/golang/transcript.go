package golang

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/language"
)

// marker starts each of the testing package's own lines under -test.v=test2json.
const marker = "\x16"

// crashWords start the lines that say how a process ended.
var crashWords = []string{"panic: ", "fatal error: ", "testing.tRunner.func1", "testing.fRunner.func1", "WARNING: DATA RACE"}

// isTranscriptLine picks the lines on which a result rests, however much the tests print around them.
func isTranscriptLine(line []byte) bool {
	return bytes.Contains(line, []byte(marker)) || endsInReceipt(line) ||
		slices.ContainsFunc(crashWords, func(word string) bool { return bytes.HasPrefix(line, []byte(word)) })
}

// endsInReceipt knows one by its form, as in "    a_test.go:12: K7QD2MXV4RABW3HZ6TNC5PJE".
func endsInReceipt(line []byte) bool {
	const length, base32 = 24, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	word := line[bytes.LastIndexByte(line, ' ')+1:]
	return len(word) == length+1 && string(bytes.TrimLeft(word, base32)) == "\n"
}

// transcript is what one test process printed.
type transcript struct {
	tests map[string]*testRecord
	// order lists the tests as they started, and ended as they reported.
	order, ended []string
	// verdict is the closing "PASS" or "FAIL", if there was one.
	verdict string
	outside strings.Builder
}

type testRecord struct {
	status language.Status
	// results has more than one where a package and its external tests declare the same function.
	results  []language.Status
	paused   bool
	duration time.Duration
	output   strings.Builder
}

var (
	// "=== RUN   TestA/b"
	eventLine = regexp.MustCompile(`^=== (RUN|PAUSE|CONT|NAME) +(\S*)$`)
	// "--- PASS: TestA/b (0.01s)"
	resultLine = regexp.MustCompile(`^ *--- (PASS|FAIL|SKIP): (\S+) \((-?[\d.]+s)\)$`)
	statuses   = map[string]language.Status{"PASS": language.Passed, "FAIL": language.Failed, "SKIP": language.Skipped}
)

func readTranscript(stdout []byte) *transcript {
	t := &transcript{tests: map[string]*testRecord{}}
	output := &t.outside
	// A marker may follow output that lacked its line feed.
	for i, chunk := range bytes.Split(stdout, []byte(marker)) {
		if line, rest, _ := bytes.Cut(chunk, []byte("\n")); i > 0 {
			if next := t.frame(string(line)); next != nil {
				output, chunk = next, rest
			}
		}
		output.Write(chunk)
	}
	return t
}

// frame takes in one of the testing package's lines, and returns where the output after it belongs.
func (t *transcript) frame(line string) *strings.Builder {
	if line == "PASS" || line == "FAIL" {
		if t.verdict != "FAIL" {
			t.verdict = line
		}
		return &t.outside
	}
	if match := resultLine.FindStringSubmatch(line); match != nil {
		test := t.test(match[2])
		test.status = max(test.status, statuses[match[1]])
		test.duration, _ = time.ParseDuration(match[3]) // The pattern admits little else.
		test.results = append(test.results, statuses[match[1]])
		t.ended = append(t.ended, strings.ToValidUTF8(match[2], "?"))
		return &test.output
	}
	match := eventLine.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	if match[2] == "" {
		return &t.outside
	}
	test := t.test(match[2])
	if match[1] != "NAME" {
		test.paused = match[1] == "PAUSE"
	}
	return &test.output
}

func (t *transcript) test(name string) *testRecord {
	name = strings.ToValidUTF8(name, "?")
	if t.tests[name] == nil {
		t.tests[name] = &testRecord{}
		t.order = append(t.order, name)
	}
	return t.tests[name]
}

// culprits names the tests that may have ended the process: the one that panicked, where the
// testing package said so, or else each that was running with no subtest running.
func (t *transcript) culprits(stderr []byte) []string {
	if last := len(t.ended) - 1; last >= 0 && testPanic.Match(stderr) && t.tests[t.ended[last]].status == language.Failed {
		// A panic reports its own test and then each of that test's parents.
		for last > 0 && t.tests[t.ended[last-1]].status == language.Failed && strings.HasPrefix(t.ended[last-1], t.ended[last]+"/") {
			last--
		}
		return t.ended[last : last+1]
	}
	var running []string
	busy := map[string]bool{}
	for i := len(t.order) - 1; i >= 0; i-- {
		name := t.order[i]
		if test := t.tests[name]; test.status == language.Missing && !test.paused && !busy[name] {
			running = append(running, name)
			for _, parent := range parents(name) {
				busy[parent] = true
			}
		}
	}
	return running
}

// testPanic matches the frame in which the testing package passes on a test's own panic.
var testPanic = regexp.MustCompile(`(?m)^testing\.[tf]Runner\.func1`)

// parents lists the names that a subtest's parents may have, since a name can hold slashes of its own.
func parents(name string) []string {
	var names []string
	for i := range len(name) {
		if name[i] == '/' {
			names = append(names, name[:i])
		}
	}
	return names
}

// printedName spells a subtest's name as the testing package does.
func printedName(name string) string {
	var printed strings.Builder
	for _, r := range name {
		switch {
		case unicode.IsSpace(r):
			printed.WriteByte('_')
		case !strconv.IsPrint(r):
			printed.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			printed.WriteRune(r)
		}
	}
	return printed.String()
}

// Pattern matches exactly these tests, for -test.run and -test.skip. A test binary compiles each
// alternative again for each of its tests, so functions share one where they can.
func Pattern(tests []string) string {
	functions := map[string][]string{}
	for _, test := range tests {
		function, subtest, isSubtest := strings.Cut(regexp.QuoteMeta(test), "/")
		if isSubtest {
			subtest = "/^" + strings.ReplaceAll(subtest, "/", "$/^") + "$"
		}
		functions[subtest] = append(functions[subtest], function)
	}
	var alternatives []string
	for _, subtest := range slices.Sorted(maps.Keys(functions)) {
		alternatives = append(alternatives, "^("+strings.Join(functions[subtest], "|")+")$"+subtest)
	}
	return strings.Join(alternatives, "|")
}
