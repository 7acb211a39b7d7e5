package verify

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
)

// signature is what makes two failures the same one, at two levels of detail.
type signature struct {
	// identity is the failure's text less what varies between runs and revisions.
	identity string
	// site is only its kind and place, for failures whose text varies in other ways too.
	site string
}

var (
	varying = regexp.MustCompile(`0x[0-9a-fA-F]+|\b[0-9a-fA-F-]{8,}\b|/tmp/\S*|(\d+(\.\d+)?(ns|µs|us|ms|s|m|h))+\b|\d+(\.\d+)?`)
	place   = regexp.MustCompile(`[\w.-]+\.[a-z]+:\d+`)
)

func normalise(line string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(line, "#")), " ")
}

// maxFailureBytes bounds the text from which a signature is made.
const maxFailureBytes = 64 << 10

// sign gives the signature of a failure's text.
func sign(failure string) signature {
	if found, ok := findCrash(failure); ok {
		return found
	}
	failure = failure[:min(len(failure), maxFailureBytes)]
	var lines []string
	for line := range strings.Lines(failure) {
		if line = normalise(line); line != "" {
			lines = append(lines, line)
		}
	}
	signed := signature{identity: digest(lines), site: digest(place.FindAllString(failure, -1))}
	if signed.site == "" {
		signed.site = signed.identity
	}
	return signed
}

// digest writes a set of lines as one short line. Their order is left out, as tables often run in map order.
func digest(lines []string) string {
	slices.Sort(lines)
	joined := strings.Join(slices.Compact(lines), " | ")
	short := text.Line(strings.ToValidUTF8(joined, "?"), 160)
	if short != joined {
		return fmt.Sprintf("%s [%.4x]", short, sha256.Sum256([]byte(joined)))
	}
	return short
}

var (
	sanitizerReport = regexp.MustCompile(`(?m)(?:ERROR|WARNING): (\w+Sanitizer): (detected memory leaks|data race|attempting [\w-]+|[\w-]+)`)
	undefinedReport = regexp.MustCompile(`(?m)^(?:\S*/)?(\S+?):\d+(?::\d+)?: runtime error: (.*)$`)
	sanitizerFrame  = regexp.MustCompile(`(?m)^\s*#\d+ (?:0x[0-9a-f]+ in )?([^\s(]+)`)
	sanitizerOwn    = regexp.MustCompile(`^(_|0x)|san|^(operator|malloc|calloc|realloc|free|mem\w+|str(n?cpy|n?cat|n?len|n?cmp|dup)|\w*printf\w*)$`)
	goPanic         = regexp.MustCompile(`(?m)^(?:panic: |fatal error: |.*http: panic serving \S+ )(.*)$`)
	goRace          = regexp.MustCompile(`(?m)^WARNING: DATA RACE$`)
	goroutineHeader = regexp.MustCompile(`(?m)^goroutine \d+ .*\[.*\]:$`)
	goFrame         = regexp.MustCompile(`(?m)^ *([^\s(]\S*)\([^()\n]*\)\n\s+(\S+\.go):\d+`)
	goOwnFrame      = regexp.MustCompile(`^(runtime|testing|internal)[./]|^panic$`)
	closureSuffix   = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+)+$`)
	repanicked      = regexp.MustCompile(` \[recovered.*\]$`)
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

// noNetwork matches the ways in which runtimes say that a host could not be reached or looked up.
var noNetwork = regexp.MustCompile(`(?i)network is unreachable|temporary failure in name resolution|name or service not known|` +
	`lookup \S+ on \S+:53|dial tcp: lookup \S+: no such host|getaddrinfo (ENOTFOUND|EAI_AGAIN)|ENETUNREACH|UnknownHostException|could not resolve host`)
