package pipeline

import (
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

const (
	withheldWord = "[withheld]"
	withheldLine = "[a line about affected transactions is withheld]\n"
	// A shorter number is more often a line or a status than a transaction.
	minNumberLength = 4
	// maxNameParts bounds how many runs of letters and digits one name may span.
	maxNameParts = 12
	maxSpared    = 1000
)

var namePart = regexp.MustCompile(`[\pL\pN]+`)

// redactor keeps the affected transactions and customers out of text that goes to an engineer. It
// holds their names in lower case, from the first letter or digit to the last.
type redactor struct {
	names map[string]bool
	parts int
	// spared is the tests and files whose own names hold one of them.
	spared []string
}

func newRedactor(transactions []*pb.Transaction) redactor {
	r := redactor{names: map[string]bool{}}
	for _, t := range transactions {
		for _, name := range []string{t.GetId(), t.GetRequesterId(), t.GetCustomerId(), t.GetFromAccount(), t.GetToAccount(), t.GetIdempotencyKey()} {
			parts := namePart.FindAllStringIndex(name, maxNameParts)
			if len(parts) == 0 || (len(name) < minNumberLength && strings.Trim(name, "0123456789") == "") {
				continue
			}
			r.names[strings.ToLower(name[parts[0][0]:parts[len(parts)-1][1]])] = true
			r.parts = max(r.parts, len(parts))
		}
	}
	return r
}

// sparing leaves these names of tests and files whole. An engineer can read them in the repository,
// and with a word taken out they would name nothing.
func (r redactor) sparing(lists ...[]string) redactor {
	var spared []string
	for _, name := range slices.Concat(lists...) {
		// Sparing what is only a customer's name would spare that name everywhere.
		if redacted := r.words(name); redacted != name && redacted != withheldWord && len(spared) < maxSpared {
			spared = append(spared, name)
		}
	}
	r.spared = spared
	return r
}

// sparedBytes marks the parts of s that are spared.
func (r redactor) sparedBytes(s string) []bool {
	marks := make([]bool, len(s))
	for _, name := range r.spared {
		for from := 0; ; {
			at := strings.Index(s[from:], name)
			if at < 0 {
				break
			}
			for i := range len(name) {
				marks[from+at+i] = true
			}
			from += at + len(name)
		}
	}
	return marks
}

// words replaces each name in s.
func (r redactor) words(s string) string {
	if len(r.names) == 0 {
		return s
	}
	var out strings.Builder
	parts, copied, spared := namePart.FindAllStringIndex(s, -1), 0, r.sparedBytes(s)
	for i := 0; i < len(parts); i++ {
		for last := min(i+r.parts, len(parts)) - 1; last >= i; last-- {
			start, end := parts[i][0], parts[last][1]
			if r.names[strings.ToLower(s[start:end])] && slices.Contains(spared[start:end], false) {
				out.WriteString(s[copied:start] + withheldWord)
				copied, i = end, last
				break
			}
		}
	}
	return out.String() + s[copied:]
}

// exhibits drops whole lines, since the rest of a log line is the transaction's amount and time.
func (r redactor) exhibits(exhibits []*pb.Exhibit) []*pb.Exhibit {
	var kept []*pb.Exhibit
	for _, exhibit := range exhibits {
		var out strings.Builder
		for line := range strings.Lines(exhibit.GetText()) {
			if r.words(line) == line {
				out.WriteString(line)
			} else if !strings.HasSuffix(out.String(), withheldLine) {
				out.WriteString(withheldLine)
			}
		}
		kept = append(kept, &pb.Exhibit{Name: r.words(exhibit.GetName()), Text: out.String()})
	}
	return kept
}

func (r redactor) leads(leads []*pb.Lead) []*pb.Lead {
	var kept []*pb.Lead
	for _, lead := range leads {
		lead = proto.CloneOf(lead)
		lead.Note = r.words(lead.GetNote())
		kept = append(kept, lead)
	}
	return kept
}
