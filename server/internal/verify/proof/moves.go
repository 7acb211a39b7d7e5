package proof

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// moves finds where tests went that a change moved or renamed. It reads indentation alone, which
// serves every language, and takes a test that it cannot place for a removed one.
type moves struct {
	oldFiles *tree.Tree
	old      *language.Report
	changed  []string
	// byName and byDefinition hold the passing tests that are new, and taken those that an old one has been matched with.
	byName       map[rowKey][]string
	byDefinition func() map[rowKey][]string
	taken        map[string]bool
}

// rowKey is a test's name or definition, and its row if it is one of a table's.
type rowKey struct{ test, row string }

func newMoves(oldFiles *tree.Tree, old *language.Report, newFiles *tree.Tree, now *language.Report) *moves {
	m := &moves{oldFiles: oldFiles, old: old, taken: map[string]bool{}}
	for _, change := range tree.Compare(oldFiles, newFiles) {
		m.changed = append(m.changed, change.Path)
	}
	changed := measure.SetOf(m.changed)
	arrivals := measure.Where(now.IDs(language.Passed), func(id string) bool {
		file := now.Tests[id].File
		return old.Tests[id].Status == language.Missing && (file == "" || changed[file])
	})
	index := func(keyOf func(id string) string) map[rowKey][]string {
		ids := map[rowKey][]string{}
		for _, id := range arrivals {
			if key := (rowKey{keyOf(id), rowOf(id)}); key.test != "" {
				ids[key] = append(ids[key], id)
			}
		}
		return ids
	}
	m.byName = index(withinFile)
	m.byDefinition = sync.OnceValue(func() map[rowKey][]string {
		return index(func(id string) string { return m.definition(newFiles, now, id) })
	})
	return m
}

// found reports whether a new test has the old one's whole name in another file, or else its definition.
func (m *moves) found(id string) bool {
	return m.take(m.byName[rowKey{withinFile(id), rowOf(id)}]) || m.take(m.byDefinition()[rowKey{m.definition(m.oldFiles, m.old, id), rowOf(id)}])
}

func (m *moves) take(arrivals []string) bool {
	at := slices.IndexFunc(arrivals, func(id string) bool { return !m.taken[id] })
	if at >= 0 {
		m.taken[arrivals[at]] = true
	}
	return at >= 0
}

var (
	// parameters matches the end of "test_total[empty]" or "adds(int, int)[2]".
	parameters = regexp.MustCompile(`(\([^()]*\))?(\[.*\])?$`)
	// qualifiers matches the start of "tests/cart.x::Cart::adds", "store:TestCart/adds" or "the cart > adds".
	qualifiers = regexp.MustCompile(`^.*( > |:|#|/)`)
)

// rowNumber matches the "12" of "test_total[args12-7]" or "test_total[case 12]". It changes when a row is added above.
var rowNumber = regexp.MustCompile(`([\[-](?:[A-Za-z_]+|case ))\d+\b`)

// rowOf tells a row of a table from the others, wherever it stands.
func rowOf(id string) string { return rowNumber.ReplaceAllString(parameters.FindString(id), "$1") }

// withinFile is a test's id less its file or package.
func withinFile(id string) string {
	_, rest, found := strings.Cut(id, ":")
	if !found {
		return id
	}
	return rest
}

// titles lists the ways in which source may spell a test's own title, the longest first.
func titles(id string) []string {
	const shortest = 3
	own := qualifiers.ReplaceAllString(strings.TrimSpace(parameters.ReplaceAllString(id, "")), "")
	var spellings []string
	// Some runners join a title to its suites with spaces, and some write its spaces as underscores.
	for title := own; len(title) >= shortest; _, title, _ = strings.Cut(title, " ") {
		spellings = append(spellings, title)
	}
	if spaced := strings.ReplaceAll(own, "_", " "); spaced != own {
		spellings = append(spellings, spaced)
	}
	return spellings
}

// definition returns the text that declares a test, less its title and white space.
func (m *moves) definition(files *tree.Tree, report *language.Report, id string) string {
	names := m.changed
	if file := report.Tests[id].File; file != "" {
		names = []string{file}
	}
	for _, title := range titles(id) {
		// A title stands in quotes, as in `it("adds", …)`, or before a bracket, as in `def test_adds(`.
		const quote = "[\"'`]"
		literal := regexp.QuoteMeta(strings.ToValidUTF8(title, ""))
		spelled := regexp.MustCompile(quote + literal + quote + `|\b` + literal + `\(`)
		for _, name := range names {
			file, _ := files.File(name)
			lines := strings.Split(string(file.Data), "\n")
			if at := slices.IndexFunc(lines, spelled.MatchString); at >= 0 {
				lines[at] = spelled.ReplaceAllString(lines[at], "")
				return strings.Join(strings.Fields(strings.Join(block(lines, at), " ")), " ")
			}
		}
	}
	return ""
}

// block returns a line and those indented below it. A line that holds only a title, as in a table's
// row, stands for the block around it.
func block(lines []string, at int) []string {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	isBlank := func(line string) bool { return strings.TrimSpace(line) == "" }
	from := func(start int) []string {
		end := start + 1
		for end < len(lines) && (isBlank(lines[end]) || indent(lines[end]) > indent(lines[start]) || strings.TrimSpace(lines[end]) == "{" && end == start+1) {
			end++
		}
		return lines[start:end]
	}
	if len(strings.Fields(strings.Join(from(at), " "))) > 2 {
		return from(at)
	}
	start := at
	for start > 0 && (isBlank(lines[start]) || indent(lines[start]) >= indent(lines[at])) {
		start--
	}
	return from(start)
}
