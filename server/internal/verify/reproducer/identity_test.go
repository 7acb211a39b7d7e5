package reproducer

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	_ "github.com/patchlane/patchlane/server/internal/language/all"
)

var failures = map[string]string{
	"AddressSanitizer: heap-buffer-overflow in copy_name, main": `==31==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000018 at pc 0x7f1
WRITE of size 12 at 0x602000000018 thread T0
    #0 0x7f31 in __interceptor_strcpy ../../src/libsanitizer/asan/asan_interceptors.cpp:425
    #1 0x5581 in copy_name /work/name.c:14
    #2 0x5582 in main /work/main.c:31

allocated by thread T0 here:
    #0 0x7f32 in other /work/name.c:13
`,
	"undefined behaviour: signed integer overflow: # + # in sum.c": "src/sum.c:13:11: runtime error: signed integer overflow: 2147483641 + 13\n",
	"panic: runtime error: index out of range [#] with length # in m.(*List).At": `panic: runtime error: index out of range [1] with length 1 [recovered, repanicked]

goroutine 13 [running]:
testing.tRunner.func1.2({0x5f1, 0xc1})
	/usr/local/go/src/testing/testing.go:1974 +0x231
example.com/m.TestAt.func2()
	/work/m_test.go:1 +0x1
panic({0x5f1?, 0xc1?})
	/usr/local/go/src/runtime/panic.go:861 +0x13a
example.com/m.(*List).At.func1(...)
	/work/m.go:13
example.com/m.TestAt(0xc1)
	/work/m_test.go:31 +0x1
`,
	"data race in main.add, main.total": `WARNING: DATA RACE
Write at 0x00c1 by goroutine 13:
  main.total()
      /work/main.go:13 +0x1

Previous read at 0x00c1 by main goroutine:
  main.add.func1()
      /work/main.go:31 +0x1

Goroutine 13 (running) created at:
  main.main()
      /work/main.go:1 +0x1
`,
	"a_test.go:#: got # after # in #": "    a_test.go:13: got 0xc1 after 1.3ms in /tmp/TestA131/001\n",
}

func TestIdentitySurvivesShiftedLinesAndAddresses(t *testing.T) {
	for want, output := range failures {
		shifted := regexp.MustCompile(`[13]`).ReplaceAllString(output, "72")
		if got, again := sign(output).identity, sign(shifted).identity; got != want || again != want {
			t.Errorf("got %q, then %q; want %q", got, again, want)
		}
	}
	if _, crashed := findCrash("panic: is only a word here\n"); crashed {
		t.Error("a line with no stack was taken for a crash")
	}
}

func TestGreenRunsRuleOutLuck(t *testing.T) {
	for _, c := range []struct{ red, runs, want int32 }{{5, 10, 10}, {1, 10, 66}, {99, 100, 3}, {4, 4, 4}} {
		b := Bug{Reproducer: &pb.Reproducer{Intermittent: &pb.Intermittent{Red: c.red, Runs: c.runs}}}
		if got := b.GreenRuns(); got != int(c.want) {
			t.Errorf("red in %d of %d takes %d green runs, want %d", c.red, c.runs, got, c.want)
		}
	}
}

func TestOnlyAWholeAnswerCounts(t *testing.T) {
	for raw, want := range map[string]int{
		"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n": 403,
		"HTTP/1.0 200 OK\r\n\r\nto the end":                                         200,
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut":                           0,
		"": 0,
	} {
		if got := readAnswer([]byte(raw), "GET").status; got != want {
			t.Errorf("%q has status %d, want %d", raw, got, want)
		}
	}
}

func FuzzOutputParsers(f *testing.F) {
	for _, output := range failures {
		f.Add(output)
	}
	f.Add("SFRUUC8xLjAgMjAwIE9LDQoNCg== 0\n 124\n")
	f.Fuzz(func(t *testing.T, output string) {
		if signed := sign(output); !utf8.ValidString(signed.identity+signed.site) || strings.Contains(signed.identity+signed.site, "\n") || len(signed.identity) > 1<<10 {
			t.Errorf("%q is not one short line", signed)
		}
		readAnswers([]byte(output), []*pb.HttpRequest{{}, {}})
	})
}
