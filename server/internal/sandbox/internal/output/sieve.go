package output

import (
	"bytes"
	"fmt"
	"io"
)

const (
	// judgedBytes is how much of each end of a line decides whether it is kept.
	judgedBytes = 64 << 10
	// Of the text between two kept lines, each end is kept up to firstShare. That halves, down to
	// lastShare, with each halvingBytes of such text, so that many talkative tests take little more than a few.
	firstShare   = 64 << 10
	lastShare    = 256
	halvingBytes = 512 << 10
)

// Sieve implements sandbox.Command.Keep for one stream, in bounded memory. Its writer must not fail.
type Sieve struct {
	into io.Writer
	keep func(line []byte) bool

	// line is the part of the current line that has not been passed on. kept says that its start was.
	line []byte
	kept bool
	// Of the text since the last kept line, head bytes were passed on, cut dropped and tail held back.
	head, cut int
	tail      []byte
	spent     int
}

// NewSieve passes everything on if keep is nil.
func NewSieve(into io.Writer, keep func(line []byte) bool) *Sieve {
	return &Sieve{into: into, keep: keep}
}

func (s *Sieve) Write(p []byte) (int, error) {
	if s.keep == nil {
		return s.into.Write(p)
	}
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part...)
		if part[len(part)-1] == '\n' {
			s.judge(len(s.line))
			s.kept = false
		} else if len(s.line) >= 2*judgedBytes {
			s.judge(len(s.line) - judgedBytes)
		}
	}
	return len(p), nil
}

// Flush passes on what is held back, once the stream has ended. It can be repeated.
func (s *Sieve) Flush() {
	if len(s.line) > 0 {
		s.judge(len(s.line))
	}
	s.endGap()
}

// judge passes on or skips the first size bytes of line.
func (s *Sieve) judge(size int) {
	if s.kept = s.kept || s.keep(s.line); s.kept {
		s.endGap()
		_, _ = s.into.Write(s.line[:size])
	} else {
		s.skip(s.line[:size])
	}
	s.line = append(s.line[:0], s.line[size:]...)
}

func (s *Sieve) share() int { return max(firstShare>>(s.spent/halvingBytes), lastShare) }

func (s *Sieve) skip(text []byte) {
	room := min(s.share()-s.head, len(text))
	_, _ = s.into.Write(text[:room])
	s.head += room
	if s.tail = append(s.tail, text[room:]...); len(s.tail) > 2*s.share() {
		s.trimTail()
	}
}

func (s *Sieve) trimTail() {
	excess := max(len(s.tail)-s.share(), 0)
	s.cut += excess
	s.tail = append(s.tail[:0], s.tail[excess:]...)
}

func (s *Sieve) endGap() {
	if s.trimTail(); s.cut > 0 {
		// With no line feed after it, the rest of a line cannot pass for a whole one.
		fmt.Fprintf(s.into, "\n[... %d bytes cut ...]", s.cut)
	}
	_, _ = s.into.Write(s.tail)
	s.spent += s.head + len(s.tail)
	s.head, s.cut, s.tail = 0, 0, s.tail[:0]
}
