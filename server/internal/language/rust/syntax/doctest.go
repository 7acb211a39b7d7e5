package syntax

import (
	"regexp"
	"strings"
)

var (
	// docLine splits a line such as "/// ```no_run" into its comment mark and the rest.
	docLine = regexp.MustCompile(`^\s*(?://[/!]|/\*[*!]|\*\s)?\s*(.*?)\s*$`)
	fence   = regexp.MustCompile("^(```+|~~~+)(.*)")
	// rustFence matches what may follow the fence of a block that rustdoc tests.
	rustFence = regexp.MustCompile(`^([\s,]|rust|ignore\S*|should_panic|no_run|compile_fail|test_harness|standalone_crate|edition\d+|E\d+)*$`)
)

// doctest is a fenced example. Its label is what follows the opening fence.
type doctest struct {
	text                 string
	labelStart, labelEnd int
}

func (it *item) doctests() (found []doctest) {
	if it == nil {
		return nil
	}
	open, isTest := "", false
	for _, comment := range it.docs {
		offset := comment.Start
		for line := range strings.Lines(comment.Text) {
			at := docLine.FindStringSubmatchIndex(line)
			content := line[at[2]:at[3]]
			switch opening := fence.FindStringSubmatch(content); {
			case open == "" && opening != nil:
				open, isTest = opening[1], rustFence.MatchString(opening[2])
				if isTest {
					found = append(found, doctest{opening[2] + "\n", offset + at[2] + len(open), offset + at[3]})
				}
			case open != "" && strings.HasPrefix(content, open):
				open = ""
			case open != "" && isTest:
				found[len(found)-1].text += content + "\n"
			}
			offset += len(line)
		}
	}
	return found
}

func (it *item) doctestText() (text string) {
	for _, test := range it.doctests() {
		text += "```" + test.text
	}
	return text
}

// withDoctestsOf gives an item the doctests of its other version, which may be nil.
func (it *item) withDoctestsOf(source string, other *item) (edits []edit) {
	switch wanted := other.doctestText(); {
	case wanted == it.doctestText():
	case wanted == "":
		// The prose stays, since a crate may deny missing documentation.
		for _, test := range it.doctests() {
			edits = append(edits, edit{test.labelStart, test.labelEnd, "text"})
		}
	default:
		start := it.tokens[0].Start
		before := source[strings.LastIndexByte(source[:start], '\n')+1 : start]
		indent := before[:len(before)-len(strings.TrimLeft(before, " \t"))]
		for _, comment := range other.docs {
			edits = append(edits, edit{start, start, comment.Text + "\n" + indent})
		}
		for _, comment := range it.docs {
			following := strings.TrimLeft(source[comment.End:], " \t\r\n")
			edits = append(edits, edit{comment.Start, min(len(source)-len(following), it.end), ""})
		}
		if it.kind == "//!" {
			last := &edits[len(other.docs)-1]
			last.text = strings.TrimRight(last.text, " \t\n")
		}
	}
	return edits
}

// HasDoctests reports whether a file's documentation has any.
func HasDoctests(source string) (found bool) {
	parse(source).each(false, func(it *item, _ bool) { found = found || len(it.doctests()) > 0 })
	return found
}
