// Package screen shows incidents to a person. Everything that it writes passes through
// text.Printable, so text from a finding, a log or a model cannot steer the terminal. Away from a
// terminal it writes plain lines.
package screen

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/patchlane/patchlane/internal/text"
)

// Style is a look, as the parameters of an SGR sequence. The sixteen named colours follow the
// user's theme.
type Style string

// The styles. Unsure is for what is neither a pass nor a failure.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Good   Style = "32"
	Bad    Style = "31"
	Warn   Style = "33"
	Unsure Style = "35"
	Accent Style = "36"
)

// Span is text in one style.
type Span struct {
	Style Style
	Text  string
}

// Of returns s in this style.
func (style Style) Of(s string) Span { return Span{style, s} }

// Ofs formats a Span in this style.
func (style Style) Ofs(format string, args ...any) Span {
	return Span{style, fmt.Sprintf(format, args...)}
}

func (style Style) bold() Style { return Style(strings.TrimSuffix("1;"+string(style), ";")) }

// Screen is one output stream.
type Screen struct {
	w io.Writer
	// terminal is nil unless the stream is a terminal that understands escape sequences.
	terminal *os.File
	colour   bool
}

// New returns the Screen for w. It honours NO_COLOR and TERM=dumb.
func New(w io.Writer) *Screen {
	s := &Screen{w: w}
	if IsTerminal(w) && os.Getenv("TERM") != "dumb" {
		s.terminal, s.colour = w.(*os.File), os.Getenv("NO_COLOR") == ""
	}
	return s
}

// IsTerminal reports whether a standard stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Width is zero where lines have no limit.
func (s *Screen) Width() int {
	if s.terminal == nil {
		return 0
	}
	if columns, _, err := term.GetSize(int(s.terminal.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}

func (s *Screen) paint(spans ...Span) string {
	var line strings.Builder
	for _, span := range spans {
		printable := text.Printable(span.Text)
		if s.colour && span.Style != Plain && printable != "" {
			printable = "\x1b[" + string(span.Style) + "m" + printable + ansi.ResetStyle
		}
		line.WriteString(printable)
	}
	return line.String()
}

// Line writes the spans and a line feed.
func (s *Screen) Line(spans ...Span) { fmt.Fprintln(s.w, s.paint(spans...)) }

// Linef writes formatted text and a line feed.
func (s *Screen) Linef(format string, args ...any) { s.Line(Plain.Ofs(format, args...)) }

// Prompt writes a question and leaves the cursor after it.
func (s *Screen) Prompt(question string) { fmt.Fprint(s.w, s.paint(Bold.Of(question)), " ") }

// SignInLink makes and writes a link only in a terminal. It makes an admin of whoever reads it first,
// so it must stay out of logs.
func (s *Screen) SignInLink(invitation string, issue func() (string, error)) error {
	if !IsTerminal(s.w) {
		return nil
	}
	link, err := issue()
	if err == nil {
		s.Line(Bold.Of(invitation+" "), Accent.Of(link), Faint.Of("  (signs you in once)"))
	}
	return err
}

// Heading starts a section.
func (s *Screen) Heading(title string, more ...Span) {
	spans := []Span{Bold.Of(oneLine(title))}
	for _, span := range more {
		spans = append(spans, span.Style.Of(oneLine(span.Text)))
	}
	s.Line()
	s.Line(spans...)
}

// Paragraph writes prose indented, so that none of its lines can pass for a heading or a verdict.
func (s *Screen) Paragraph(style Style, prose string) {
	prose = text.Printable(strings.TrimSpace(prose))
	if width := s.Width(); width > 20 {
		prose = ansi.Wrap(prose, min(width, 110)-2, "")
	}
	for line := range strings.Lines(prose) {
		s.Line(style.Of("  " + strings.TrimSuffix(line, "\n")))
	}
}

// Table writes rows in aligned columns, each cell on one line. A nil header is left out.
func (s *Screen) Table(header []string, rows [][]Span) { s.table("", header, rows) }

// table wraps the last column where a terminal is too narrow for it.
func (s *Screen) table(indent string, header []string, rows [][]Span) {
	if header != nil {
		titles := make([]Span, len(header))
		for i, title := range header {
			titles[i] = Faint.Of(title)
		}
		rows = append([][]Span{titles}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(oneLine(cell.Text)))
		}
	}
	screenWidth := s.Width()
	for _, row := range rows {
		line, column := indent, len(indent)
		for i, cell := range row {
			content := oneLine(cell.Text)
			if i < len(row)-1 {
				line += s.paint(cell.Style.Of(content)) + strings.Repeat(" ", widths[i]-ansi.StringWidth(content)+2)
				column += widths[i] + 2
				continue
			}
			if room := screenWidth - column; room >= 24 {
				content = strings.ReplaceAll(ansi.Wrap(content, room, ""), "\n", "\n"+strings.Repeat(" ", column))
			}
			line += s.paint(cell.Style.Of(content))
		}
		fmt.Fprintln(s.w, strings.TrimRight(line, " "))
	}
}

// oneLine keeps spaces, which may align a number.
func oneLine(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text.Printable(strings.TrimRight(s, " \r\n")), "\n", " "), "\t", " ")
}
