package text

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// formulaStart also looks behind a semicolon, at which some spreadsheets split a row.
	formulaStart = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)
	// mangledNumber is an id that a spreadsheet would round or strip of its zeros.
	mangledNumber = regexp.MustCompile(`^(0\d+|\d{12,}|\d+[eE]\d+)$`)
)

// Cell puts an apostrophe, a spreadsheet's mark for text, before anything that it would compute.
func Cell(cell string) string {
	cell = Line(cell, 400)
	switch {
	case cell != "" && cell[0] <= '9' && mangledNumber.MatchString(cell):
		return "'" + cell
	case cell == "" || !strings.Contains(cell, ";") && unicode.IsLetter(rune(cell[0])) && cell[0] < utf8.RuneSelf:
		return cell // Nearly every cell, and the pattern is slow.
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
