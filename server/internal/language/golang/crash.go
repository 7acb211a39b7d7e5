package golang

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
)

// The lines of crash reports, each with one that it matches.
var (
	// "panic: runtime error: index out of range"
	panicReport = regexp.MustCompile(`(?m)^(?:panic: |fatal error: |.*http: panic serving \S+ )(.*)$`)
	// "WARNING: DATA RACE"
	raceReport = regexp.MustCompile(`(?m)^WARNING: DATA RACE$`)
	// "goroutine 13 [running]:"
	goroutineHeader = regexp.MustCompile(`(?m)^goroutine \d+ .*\[.*\]:$`)
	// "m.(*List).At(0xc1)", with its file on the next line.
	stackFrame = regexp.MustCompile(`(?m)^ *([^\s(]\S*)\([^()\n]*\)\n\s+(\S+\.go):\d+`)
	// A frame of the runtime, such as "testing.tRunner".
	runtimeFrame = regexp.MustCompile(`^(runtime|testing|internal)[./]|^panic$`)
	// The end of "m.TestAt.func2".
	closureSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+)+$`)
	// The end of "panic: no [recovered, repanicked]".
	repanicked = regexp.MustCompile(` \[recovered.*\]$`)
)

// ReadCrash implements language.CrashReader, for race reports and panics.
func (Language) ReadCrash(output string) (language.Crash, bool) {
	if at := raceReport.FindStringIndex(output); at != nil {
		return readRace(output[at[1]:]), true
	}
	at := panicReport.FindStringSubmatchIndex(output)
	if at == nil {
		return language.Crash{}, false
	}
	header := goroutineHeader.FindStringIndex(output[at[1]:])
	if header == nil {
		return language.Crash{}, false
	}
	stack, _, _ := strings.Cut(output[at[1]+header[1]:], "\n\n")
	// What comes before the last call of panic is only deferred functions.
	if last := strings.LastIndex(stack, "\npanic("); last >= 0 {
		stack = stack[last:]
	}
	return language.Crash{
		Kind:       "panic",
		Message:    repanicked.ReplaceAllString(output[at[2]:at[3]], ""),
		Functions:  topFunction(stack),
		Deliberate: !strings.Contains(output, "runtime error") && !strings.Contains(output, "fatal error"),
	}, true
}

func readRace(report string) language.Crash {
	first, rest, _ := strings.Cut(report, "\n\n")
	second, _, _ := strings.Cut(rest, "\n\n")
	// Either access may be the one that is reported first.
	functions := slices.Concat(topFunction(first), topFunction(second))
	slices.Sort(functions)
	return language.Crash{Kind: "data race", Functions: functions}
}

// topFunction gives the innermost function that is not the runtime's, if there is one.
func topFunction(stack string) []string {
	for _, frame := range stackFrame.FindAllStringSubmatch(stack, 40) {
		if name := frame[1]; !runtimeFrame.MatchString(name) {
			return []string{closureSuffix.ReplaceAllString(name[strings.LastIndexByte(name, '/')+1:], "")}
		}
	}
	return nil
}
