package fraudlog

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/input"
)

const (
	separators = ",;\t|"
	// maxTitleLines bounds the search for a header, and maxCellLines that for a closing quote.
	maxTitleLines = 100
	maxCellLines  = 100
)

var (
	errOpenQuote = errors.New("a quote that opens here is never closed")
	totalLabel   = regexp.MustCompile(`(?i)^(grand |sub ?)?(totals?|sum)\b`)
)

// csvReader finds a header, whatever stands above it and whichever separator it uses, and then
// reads the rows below it.
type csvReader struct {
	schema *schema
	each   rowFunc
	row    *row

	separator rune
	names     []string
	header    [][]match
	// above lists the lines before the header, with what each means if JSON Lines follow instead.
	above []input.LineError
	// nearest is the line that came closest to being a header.
	nearest      *input.LineError
	nearestFound int

	// open holds the lines of a record whose quoted cell has not ended yet.
	open     []string
	openLine int
	buffer   *bufio.Reader
}

func (c *csvReader) feed(line int, text string) error {
	if len(c.open) == 0 && strings.Trim(text, separators+" \"\x1a\x00") == "" {
		return nil
	}
	if c.header == nil {
		return c.seekHeader(line, text)
	}
	if len(c.open) == 0 {
		c.openLine = line
	}
	c.open = append(c.open, text)
	record := strings.Join(c.open, "\n")
	cells, err := c.split(record, c.separator)
	if errors.Is(err, errOpenQuote) && len(c.open) < maxCellLines && len(record) < MaxRowBytes {
		return nil
	}
	if err != nil {
		return c.abandon(err)
	}
	c.open = c.open[:0]
	return c.record(c.openLine, cells)
}

// abandon reports the first open line and reads the others again, so a stray quote costs one row.
func (c *csvReader) abandon(cause error) error {
	first, rest := c.openLine, slices.Clone(c.open[1:])
	c.open = c.open[:0]
	if err := c.each(first, nil, cause); err != nil {
		return err
	}
	for i, text := range rest {
		if err := c.feed(first+1+i, text); err != nil {
			return err
		}
	}
	return nil
}

func (c *csvReader) split(record string, separator rune) ([]string, error) {
	if !strings.Contains(record, `"`) {
		return strings.Split(record, string(separator)), nil
	}
	if c.buffer == nil {
		c.buffer = bufio.NewReader(nil)
	}
	parse := func(lazy bool) ([]string, error) {
		c.buffer.Reset(strings.NewReader(record))
		reader := csv.NewReader(c.buffer)
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, lazy, separator != '\t'
		return reader.Read()
	}
	cells, err := parse(false)
	switch {
	case errors.Is(err, csv.ErrBareQuote):
		return parse(true)
	case err != nil && strings.Count(record, `"`)%2 == 1:
		return nil, errOpenQuote
	case err != nil:
		return nil, errors.New("a quote inside a quoted cell must be doubled")
	}
	return cells, nil
}

func (c *csvReader) seekHeader(line int, text string) error {
	for _, separator := range separators {
		names, err := c.split(text, separator)
		if err != nil {
			continue
		}
		found, missing := c.tryHeader(names)
		if len(missing) == 0 {
			c.separator = separator
			return nil
		}
		if c.nearest == nil || found > c.nearestFound {
			c.nearest, c.nearestFound = &input.LineError{Line: line, Cause: c.schema.errMissing(missing)}, found
		}
	}
	cause := errNotARow
	if strings.Contains(text, `":`) {
		cause = errNotJSON
	}
	if c.above = append(c.above, input.LineError{Line: line, Cause: cause}); len(c.above) > maxTitleLines {
		return c.finish()
	}
	return nil
}

// tryHeader makes names the header if they include every required column.
func (c *csvReader) tryHeader(names []string) (found int, missing []string) {
	c.row.reset()
	header := make([][]match, len(names))
	for i, name := range names {
		header[i] = c.schema.match(name)
		c.row.set(header[i], name, "", false)
	}
	if found, missing = c.schema.required(c.row); len(missing) == 0 {
		c.names, c.header = names, header
	}
	return found, missing
}

func (c *csvReader) record(line int, cells []string) error {
	// Files joined end to end repeat their header.
	if slices.EqualFunc(cells, c.names, strings.EqualFold) {
		return nil
	}
	c.row.reset()
	for i, m := range c.header {
		value := ""
		if i < len(cells) {
			value = unwrapFormula(cells[i])
		}
		c.row.set(m, c.names[i], value, false)
	}
	filled := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return strings.TrimSpace(cell) == "" })
	if len(filled) == 0 {
		return nil
	}
	if totalLabel.MatchString(filled[0]) && len(filled) < len(c.header) || len(filled) == 1 && strings.HasPrefix(filled[0], "#") {
		return c.each(line, nil, errNotARow)
	}
	if len(cells) > len(c.header) && strings.TrimSpace(strings.Join(cells[len(c.header):], "")) != "" {
		return c.each(line, nil, fmt.Errorf("the row has %d cells and the header has %d: quote any value that holds %q",
			len(cells), len(c.header), c.separator))
	}
	return deliver(line, c.row, c.schema, c.each)
}

// unwrapFormula reads ="007", which exports write to keep a spreadsheet from dropping the zeros.
func unwrapFormula(value string) string {
	if len(value) > 2 && strings.HasPrefix(value, `="`) && strings.HasSuffix(value, `"`) {
		return value[2 : len(value)-1]
	}
	return value
}

func (c *csvReader) finish() error {
	for len(c.open) > 0 {
		if err := c.abandon(errOpenQuote); err != nil {
			return err
		}
	}
	switch {
	case c.header != nil || len(c.above) == 0:
		return nil
	case c.nearest != nil:
		return c.nearest
	}
	return &input.LineError{Line: c.above[0].Line, Cause: errors.New("this is not CSV, JSON or JSON Lines")}
}
