package intake

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

var (
	// libraryFile matches a runtime's or a dependency's file, such as /app/node_modules/express/index.js.
	libraryFile = regexp.MustCompile(`(?:^|/)(?:site-packages|dist-packages|node_modules|lib/python[\d.]+|pkg/mod|(?:go[-\d.]*|libexec)/src/[a-z]+)/|^(?:node:|<)`)
	// libraryFunction matches one such as java.util.HashMap.get.
	libraryFunction = regexp.MustCompile(`^(?:java|javax|jakarta|jdk|sun|com\.sun|kotlin|scala|org\.junit|org\.springframework)\.|^runtime[./]|^panic$`)
)

// trace is a failure with its stack, and holds nothing else of the report that it came from.
type trace struct {
	// failures are lines such as "KeyError: 'total'", the one that was reported first.
	failures []string
	// frames start at the innermost.
	frames []frame
}

type frame struct {
	function, file string
	line           int
	library        bool
}

func newFrame(function, file string, line int) frame {
	if strings.Contains(file, "://") {
		file = uriPath(file) // Its host and query are no part of the source.
	}
	file = strings.ReplaceAll(file, `\`, "/")
	return frame{function, file, line, libraryFile.MatchString(file) || libraryFunction.MatchString(function)}
}

// failureLine joins a failure's kind to its message, less what may be personal.
func failureLine(kind, message string, personal map[string]bool) string {
	parts := []string{text.Line(kind, 200), withoutPersonalData(text.Line(message, 1000), personal)}
	return strings.Trim(strings.Join(parts, ": "), ": ")
}

// addTo gives a finding the trace as evidence, its frames as leads, and a title if it has none.
func (t trace) addTo(f *pb.Finding, root string) {
	f.Title = cmp.Or(f.Title, text.Line(t.headline(), 200))
	listing := strings.Join(t.failures, "\n")
	for _, at := range t.frames {
		listing += fmt.Sprintf("\n  at %s (%s:%d)", at.name(), at.path(root), at.line)
	}
	f.Evidence = append(f.Evidence, &pb.Exhibit{Name: "stack trace, innermost call first", Text: text.Clip(listing, maxExhibit)})
	for _, at := range t.ownFrames() {
		addLead(f, &pb.Lead{Path: at.path(root), Line: int32(at.line), Note: "In the stack: " + at.name()})
	}
}

// finding makes the trace a finding that a later report of the same failure joins.
func (t trace) finding(source, root string) *pb.Finding {
	f := &pb.Finding{Source: source, Severity: pb.Severity_SEVERITY_MEDIUM}
	t.addTo(f, root)
	identity := t.headline()
	if len(t.frames) > 0 {
		identity, _, _ = strings.Cut(identity, ":")
	}
	for _, at := range t.ownFrames() {
		identity += fmt.Sprintf("\n%s %s:%d", at.function, at.path(root), at.line)
	}
	f.DedupKey = fmt.Sprintf("trace:%x", sha256.Sum256([]byte(identity)))
	return f
}

func (t trace) headline() string {
	if len(t.failures) == 0 {
		return "A failure in " + t.ownFrames()[0].name()
	}
	return t.failures[0]
}

// ownFrames leaves out libraries, unless there is nothing else, as for a program that was installed as one.
func (t trace) ownFrames() []frame {
	var own []frame
	for _, at := range t.frames {
		if !at.library {
			own = append(own, at)
		}
	}
	if len(own) == 0 {
		return t.frames
	}
	return own
}

func (f frame) name() string { return text.Line(cmp.Or(f.function, "<anonymous>"), 300) }

func (f frame) path(root string) string {
	return text.Line(homeFolder.ReplaceAllString(inTree(f.file, root), "~/"), 1000)
}
