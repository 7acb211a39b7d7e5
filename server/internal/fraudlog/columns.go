package fraudlog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/input"
)

// column is one value that is read from every row.
type column struct {
	name     string
	aliases  []string
	required bool
	// named is set for a column that only a rule names.
	named bool
}

// schema says which of a file's columns are wanted, and in which slot of a row each one goes.
type schema struct {
	// section is the part of the rules file that maps this table's columns.
	section string
	columns []column
	mapping map[string]string
	// matches remembers the answer for each spelling, since JSON repeats its keys on every row.
	matches map[string][]match
}

// match ties a spelling to a slot. A mapping outranks our own name, which outranks an alias.
type match struct{ slot, rank int }

const (
	mappedRank   = 200
	ownRank      = 100
	maxSpellings = 4096
)

func newSchema(section string, mapping map[string]string, columns ...column) *schema {
	return &schema{section: section, columns: columns, mapping: mapping, matches: map[string][]match{}}
}

// slot returns the place of a column that a rule names, adding the column if it is new.
func (s *schema) slot(name string) int {
	if i := slices.IndexFunc(s.columns, func(c column) bool { return c.name == name }); i >= 0 {
		return i
	}
	s.columns = append(s.columns, column{name: name, named: true})
	return len(s.columns) - 1
}

// checkMapping refuses a mapping for a column that nothing reads, which is most likely misspelt.
func (s *schema) checkMapping() error {
	var names []string
	for _, c := range s.columns {
		names = append(names, c.name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.mapping)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s.columns maps %q, which is none of %s", s.section, name, strings.Join(names, ", "))
		}
	}
	return nil
}

// match returns every slot that a file's column fills. One that is mapped to a field is taken for no
// optional field besides, since a column called "id" that holds the idempotency key is no id.
func (s *schema) match(spelling string) []match {
	if found, ok := s.matches[spelling]; ok {
		return found
	}
	var all []match
	for slot := range s.columns {
		if rank := s.rank(s.columns[slot], fold(spelling)); rank > 0 {
			all = append(all, match{slot, rank})
		}
	}
	if slices.ContainsFunc(all, func(m match) bool { return m.rank == mappedRank }) {
		all = slices.DeleteFunc(all, func(m match) bool {
			return m.rank != mappedRank && !s.columns[m.slot].required && !s.columns[m.slot].named
		})
	}
	if len(s.matches) < maxSpellings {
		s.matches[strings.Clone(spelling)] = all
	}
	return all
}

func (s *schema) rank(c column, folded string) int {
	theirs, mapped := s.mapping[c.name]
	switch alias := slices.Index(c.aliases, folded); {
	case mapped && fold(theirs) == folded:
		return mappedRank
	case !mapped && fold(c.name) == folded:
		return ownRank
	case !mapped && alias >= 0:
		return ownRank - 1 - alias
	}
	return 0
}

// fold makes "From Account", "fromAccount" and "from_account" the same.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// required counts the required columns that a row has, and names those that it lacks.
func (s *schema) required(r *row) (found int, missing []string) {
	for slot, c := range s.columns {
		theirs, mapped := s.mapping[c.name]
		switch {
		case !c.required:
		case r.cells[slot].rank > 0:
			found++
		case mapped:
			missing = append(missing, fmt.Sprintf("%q (for %s)", theirs, c.name))
		default:
			missing = append(missing, c.name)
		}
	}
	return found, missing
}

func (s *schema) errMissing(missing []string) error {
	advice := ""
	if slices.Contains(missing, "amount_cents") {
		advice = `; a column called "amount" needs log.amount_unit (--amount-unit): cents or major`
	}
	return fmt.Errorf("there is no column %s: map yours under %s.columns in the rules file%s",
		strings.Join(missing, ", "), s.section, advice)
}

// cell is one value of a row.
type cell struct {
	text string
	// number is set for a JSON number, whose spelling is never ambiguous.
	number bool
	rank   int
}

// row holds the wanted values of one record. Readers reuse it.
type row struct {
	cells []cell
	// clash names a column that the record gives twice, with different values.
	clash string
}

func (s *schema) newRow() *row { return &row{cells: make([]cell, len(s.columns))} }

func (r *row) reset() {
	clear(r.cells)
	r.clash = ""
}

func (r *row) set(matches []match, spelling, text string, number bool) {
	for _, m := range matches {
		switch old, value := &r.cells[m.slot], asWhole(strings.TrimSpace(text)); {
		case m.rank > old.rank:
			*old = cell{value, number, m.rank}
		case m.rank == old.rank && value != old.text:
			r.clash = spelling
		}
	}
}

// asWhole undoes what data frames and spreadsheets do to an id such as 12: 12.0, or 1.2E+01 where
// no digit was lost.
func asWhole(text string) string {
	if whole, ok := strings.CutSuffix(text, ".0"); ok && whole != "" && strings.Trim(whole, "0123456789") == "" {
		return whole
	}
	if len(text) > 5 && text[1] == '.' {
		if parts := scientific.FindStringSubmatch(text); parts != nil && len(parts[1]) == input.Atoi(parts[2]) {
			return text[:1] + parts[1]
		}
	}
	return text
}
