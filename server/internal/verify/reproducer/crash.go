package reproducer

import (
	"regexp"
	"slices"
	"strings"
)

// The lines of crash reports, each with one that it matches.
var (
	// "==31==ERROR: AddressSanitizer: heap-buffer-overflow on address"
	sanitizerReport = regexp.MustCompile(`(?m)(?:ERROR|WARNING): (\w+Sanitizer): (detected memory leaks|data race|attempting [\w-]+|[\w-]+)`)
	// "src/sum.c:13:11: runtime error: signed integer overflow"
	undefinedReport = regexp.MustCompile(`(?m)^(?:\S*/)?(\S+?):\d+(?::\d+)?: runtime error: (.*)$`)
	// "    #1 0x5581 in copy_name /work/name.c:14"
	sanitizerFrame = regexp.MustCompile(`(?m)^\s*#\d+ (?:0x[0-9a-f]+ in )?([^\s(]+)`)
	// A frame of the sanitizer or the C library, such as "__interceptor_strcpy".
	sanitizerOwn = regexp.MustCompile(`^(_|0x)|san|^(operator|malloc|calloc|realloc|free|mem\w+|str(n?cpy|n?cat|n?len|n?cmp|dup)|\w*printf\w*)$`)
	// "panic: runtime error: index out of range"
	goPanic = regexp.MustCompile(`(?m)^(?:panic: |fatal error: |.*http: panic serving \S+ )(.*)$`)
	// "WARNING: DATA RACE"
	goRace = regexp.MustCompile(`(?m)^WARNING: DATA RACE$`)
	// "goroutine 13 [running]:"
	goroutineHeader = regexp.MustCompile(`(?m)^goroutine \d+ .*\[.*\]:$`)
	// "m.(*List).At(0xc1)", with its file on the next line.
	goFrame = regexp.MustCompile(`(?m)^ *([^\s(]\S*)\([^()\n]*\)\n\s+(\S+\.go):\d+`)
	// A frame of the runtime, such as "testing.tRunner".
	goOwnFrame = regexp.MustCompile(`^(runtime|testing|internal)[./]|^panic$`)
	// The end of "m.TestAt.func2".
	closureSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+)+$`)
	// The end of "panic: no [recovered, repanicked]".
	repanicked = regexp.MustCompile(` \[recovered.*\]$`)
)

// findCrash recognises a sanitizer's report, a Go panic or a race report. Its signature holds the
// kind and the functions, and no line number or address.
func findCrash(output string) (signature, bool) {
	if at := sanitizerReport.FindStringSubmatchIndex(output); at != nil {
		kind := output[at[2]:at[3]] + ": " + output[at[4]:at[5]]
		stack, _, _ := strings.Cut(strings.TrimLeft(firstFrameOn(output[at[1]:]), "\n"), "\n\n")
		var frames []string
		for _, frame := range sanitizerFrame.FindAllStringSubmatch(stack, 20) {
			if !sanitizerOwn.MatchString(frame[1]) {
				frames = append(frames, frame[1])
			}
		}
		return crashIn(kind, kind, frames), true
	}
	if match := undefinedReport.FindStringSubmatch(output); match != nil && !strings.HasSuffix(match[1], ".go") {
		return crashIn("undefined behaviour: "+normalise(match[2]), "undefined behaviour", match[1:2]), true
	}
	if at := goRace.FindStringIndex(output); at != nil {
		// Either access may be the one that is reported first.
		var frames []string
		for _, access := range strings.SplitN(output[at[1]:], "\n\n", 3)[:min(2, strings.Count(output[at[1]:], "\n\n")+1)] {
			if own := goFrames(access); len(own) > 0 {
				frames = append(frames, own[0])
			}
		}
		slices.Sort(frames)
		return crashIn("data race", "data race", frames), true
	}
	at := goPanic.FindStringSubmatchIndex(output)
	if at == nil {
		return signature{}, false
	}
	header := goroutineHeader.FindStringIndex(output[at[1]:])
	if header == nil {
		return signature{}, false
	}
	stack, _, _ := strings.Cut(output[at[1]+header[1]:], "\n\n")
	// What comes before the last call of panic is only deferred functions.
	if last := strings.LastIndex(stack, "\npanic("); last >= 0 {
		stack = stack[last:]
	}
	frames := goFrames(stack)
	return crashIn("panic: "+normalise(repanicked.ReplaceAllString(output[at[2]:at[3]], "")), "panic", frames[:min(1, len(frames))]), true
}

func firstFrameOn(report string) string {
	if at := sanitizerFrame.FindStringIndex(report); at != nil {
		return report[at[0]:]
	}
	return ""
}

func goFrames(stack string) []string {
	var frames []string
	for _, frame := range goFrame.FindAllStringSubmatch(stack, 40) {
		if !goOwnFrame.MatchString(frame[1]) {
			frames = append(frames, closureSuffix.ReplaceAllString(frame[1][strings.LastIndexByte(frame[1], '/')+1:], ""))
		}
	}
	return frames
}

func crashIn(what, kind string, frames []string) signature {
	where := ""
	if len(frames) > 0 {
		where = " in " + strings.Join(frames[:min(2, len(frames))], ", ")
	}
	return signature{identity: digest([]string{what + where}), site: digest([]string{kind + where})}
}
