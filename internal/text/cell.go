package text

import "regexp"

var (
	// formulaStart also looks behind a semicolon, at which some spreadsheets split a row.
	formulaStart = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)
	// mangledNumber is an id that a spreadsheet would round or strip of its zeros.
	mangledNumber = regexp.MustCompile(`^(0\d+|\d{12,}|\d+[eE]\d+)$`)
)

// Cell puts an apostrophe, a spreadsheet's mark for text, before anything that it would compute.
func Cell(cell string) string {
	cell = Line(cell, 400)
	if mangledNumber.MatchString(cell) {
		return "'" + cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
