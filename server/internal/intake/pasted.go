package intake

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/input"
)

// No pattern is tied to the start of a line, where a log puts its own prefix.
var (
	// File "/app/cart.py", line 12, in total
	pythonFrame = regexp.MustCompile(`File "(.+)", line (\d+)(?:, in (\S+))?`)
	// at java.base/java.util.HashMap.get(HashMap.java:12)
	javaFrame = regexp.MustCompile(`\bat (?:\S*/)?([\w$.]+)\.([\w$<>-]+)\(([\w$-]+\.\w+):(\d+)\)`)
	// at async Cart.total (/app/cart.js:12:5), or at /app/cart.js:12:5
	v8Frame = regexp.MustCompile(`(?:^|\s)at (?:async )?(?:(.+?) \((.+?)|(\S+?)):(\d+):\d+\)?(?: \{)?$`)
	// total@https://shop.example/cart.js:12:5
	geckoFrame = regexp.MustCompile(`([\w$.<>/]*)@(\w+://\S+?):(\d+):\d+$`)
	// /app/cart.go:12 +0x1d, below shop.(*Cart).Total(0xc000012345)
	goPlace, goCall = regexp.MustCompile(`(\S+\.go):(\d+)(?: \+0x[0-9a-f]+.*)?$`), regexp.MustCompile(`(\S+)\([^()]*\)$`)
	// goroutine 1 [running]:
	goroutineHeader = regexp.MustCompile(`goroutine \d+ .*\[.*\]:$`)
	// panic: runtime error: …, or http: panic serving 10.0.0.1:4711: …
	goFailure = regexp.MustCompile(`\b(panic|fatal error)(?: serving \S+)?: (.*)`)
	// java.lang.IllegalStateException: …, TypeError [ERR_INVALID_ARG_TYPE]: …, or NoCart [Error]: …
	thrown = regexp.MustCompile(`(?:^|\s)([\w$.]*(?:Error|Exception|Throwable)(?: \[\w+\])?|\w+ \[Error\])(?:: (.*))?$`)
	// Any other name, at the start: shop.NotFound: …
	namedFailure = regexp.MustCompile(`^([A-Za-z_][\w$.<>]*)(?:: (.*))?$`)
)

const (
	maxFrames = 2 * maxLeads
	// maxTraceLine is the most that is read of one line.
	maxTraceLine = 2000
	// failureReach is how many lines may lie between a failure and its frames.
	failureReach = 20
)

// pastedTrace is a stack trace of Go, Python, JavaScript or Java, found among other text.
type pastedTrace struct {
	trace
	lines []string
	// The trace lies in lines[start:end].
	start, end int
}

// findTrace returns nil if there is no frame in the report.
func findTrace(report string) *pastedTrace {
	report = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(terminalColour.ReplaceAllString(report, ""))
	p := &pastedTrace{lines: strings.Split(report, "\n")}
	p.start = len(p.lines)
	if !p.readPython() {
		p.readOthers()
	}
	if len(p.frames) == 0 {
		return nil
	}
	return p
}

func (p *pastedTrace) line(i int) string {
	if i < 0 || i >= len(p.lines) {
		return ""
	}
	line := strings.TrimRight(p.lines[i], " \t")
	return line[:min(len(line), maxTraceLine)]
}

func (p *pastedTrace) include(i int) { p.start, p.end = min(p.start, i), max(p.end, i+1) }

// readPython reads tracebacks, which end with the innermost frame and then the failure.
func (p *pastedTrace) readPython() bool {
	// margin is where the failure starts, two columns left of the frames. It is -1 outside a traceback.
	margin := -1
	for i := 0; i < len(p.lines) && len(p.frames) < maxFrames; i++ {
		line := p.line(i)
		if strings.HasSuffix(line, "Traceback (most recent call last):") {
			p.include(i)
		} else if found := pythonFrame.FindStringSubmatch(line); found != nil {
			p.frames = append(p.frames, newFrame(found[3], found[1], input.Atoi(found[2])))
			margin = max(strings.Index(line, `File "`)-2, 0)
			p.include(i)
		} else if margin >= 0 && len(line) > margin {
			if found := namedFailure.FindStringSubmatch(line[margin:]); found != nil {
				p.failures = append(p.failures, failureLine(found[1], found[2], nil))
				margin = -1
				p.include(i)
			}
		}
	}
	slices.Reverse(p.frames)
	slices.Reverse(p.failures)
	return len(p.frames) > 0
}

// readOthers reads traces that give the failure first, and then the innermost frame.
func (p *pastedTrace) readOthers() {
	lastFrame := -1
	for i := 0; i < len(p.lines) && len(p.frames) < maxFrames; i++ {
		if len(p.frames) > 0 && goroutineHeader.MatchString(p.line(i)) {
			p.end = len(p.lines) // The other goroutines did not fail.
			return
		}
		if at, ok := p.frameAt(i); ok {
			p.readFailure(max(lastFrame+1, i-failureReach), i)
			p.frames, lastFrame = append(p.frames, at), i
			p.include(i)
		}
	}
}

func (p *pastedTrace) frameAt(i int) (frame, bool) {
	line := p.line(i)
	if strings.Contains(line, "at ") {
		if found := javaFrame.FindStringSubmatch(line); found != nil {
			return newFrame(found[1]+"."+found[2], javaPath(found[1], found[3]), input.Atoi(found[4])), true
		}
		if found := v8Frame.FindStringSubmatch(line); found != nil && strings.ContainsAny(found[2]+found[3], `./\`) {
			return newFrame(found[1], found[2]+found[3], input.Atoi(found[4])), true
		}
	}
	if strings.Contains(line, "@") {
		if found := geckoFrame.FindStringSubmatch(line); found != nil {
			return newFrame(found[1], found[2], input.Atoi(found[3])), true
		}
	}
	if strings.Contains(line, ".go:") {
		if place, call := goPlace.FindStringSubmatch(line), goCall.FindStringSubmatch(p.line(i-1)); place != nil && call != nil {
			p.include(i - 1)
			return newFrame(call[1], place[1], input.Atoi(place[2])), true
		}
	}
	return frame{}, false
}

// readFailure takes the last failure in lines[from:to].
func (p *pastedTrace) readFailure(from, to int) {
	for i := to - 1; i >= from; i-- {
		for _, pattern := range []*regexp.Regexp{goFailure, thrown} {
			if found := pattern.FindStringSubmatch(p.line(i)); found != nil {
				p.failures = append(p.failures, failureLine(found[1], found[2], nil))
				p.include(i)
				return
			}
		}
	}
	if found := namedFailure.FindStringSubmatch(strings.TrimSpace(p.line(to - 1))); found != nil && from < to {
		p.failures = append(p.failures, failureLine(found[1], found[2], nil))
		p.include(to - 1)
	}
}

// javaPath puts a file in the folder of its class's package.
func javaPath(class, file string) string {
	return path.Join(path.Dir(strings.ReplaceAll(class, ".", "/")), file)
}

// Describe gives a finding a person's words, and a title from them if it has none. A stack trace
// among them is read as one from a file is.
func Describe(f *pb.Finding, words, root string) {
	pasted := findTrace(words)
	if pasted != nil {
		around := slices.Concat(pasted.lines[:pasted.start], pasted.lines[pasted.end:])
		words = strings.TrimSpace(withoutContactDetails(strings.ReplaceAll(strings.Join(around, "\n"), "```", "")))
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(words), "\n")
	f.Title, f.Description = cmp.Or(f.Title, text.Line(firstLine, 200)), words
	if pasted != nil {
		pasted.addTo(f, root)
	}
}
