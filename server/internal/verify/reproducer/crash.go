package reproducer

import (
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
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
)

// findCrash recognises a sanitizer's report, or that of a language's runtime. Its signature holds the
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
	if match := undefinedReport.FindStringSubmatch(output); match != nil && !reportsItsOwnCrashes(match[1]) {
		return crashIn("undefined behaviour: "+normalise(match[2]), "undefined behaviour", match[1:2]), true
	}
	crash, crashed := readCrash(output)
	if !crashed {
		return signature{}, false
	}
	what := crash.Kind
	if crash.Message != "" {
		what += ": " + normalise(crash.Message)
	}
	return crashIn(what, crash.Kind, crash.Functions), true
}

// reportsItsOwnCrashes tells a line that a test printed, as "a_test.x:13: runtime error: ...", from a sanitizer's.
func reportsItsOwnCrashes(file string) bool {
	_, reads := language.Of[language.CrashReader](file)
	return reads
}

// readCrash asks each language, since a command may run a program in any.
func readCrash(output string) (language.Crash, bool) {
	for _, reader := range language.All[language.CrashReader]() {
		if crash, crashed := reader.ReadCrash(output); crashed {
			return crash, true
		}
	}
	return language.Crash{}, false
}

func firstFrameOn(report string) string {
	if at := sanitizerFrame.FindStringIndex(report); at != nil {
		return report[at[0]:]
	}
	return ""
}

func crashIn(what, kind string, frames []string) signature {
	where := ""
	if len(frames) > 0 {
		where = " in " + strings.Join(frames[:min(2, len(frames))], ", ")
	}
	return signature{identity: digest([]string{what + where}), site: digest([]string{kind + where})}
}
