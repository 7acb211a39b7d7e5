package fraudlog

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Follower reads a log of JSON Lines or CSV as it grows, across rotations and restarts.
type Follower struct {
	detector      *Detector
	log, accounts string
	// memory is how long a rotated file stays of use.
	memory       time.Duration
	state        followState
	resumed      bool
	accountsInfo fs.FileInfo
	live         fs.FileInfo
	passedOver   map[string]fs.FileInfo
	buffer       []byte
}

// followState is the cursor. It is stored, so later releases must keep reading it.
type followState struct {
	// Rules is a digest. Under other rules, the files are judged again from their start.
	Rules    string     `json:"rules"`
	Segments []*segment `json:"segments"`
	// Since is the age at which a rotated file is history: it was read, or was there before us.
	Since   time.Time    `json:"since"`
	Waiting []waitingRow `json:"waiting,omitempty"`
}

// Batch is what one poll found. Deal with it, then store Cursor: a restart goes on from there.
type Batch struct {
	Alerts Alerts
	// Problems are rows that could not be judged and other things that an operator should know.
	Problems []error
	Cursor   []byte
	// More says that the next poll need not wait.
	More bool
}

// NewFollower goes on from a Batch's cursor. With none, it starts at the top of the present log.
func NewFollower(rules *Rules, log, accounts string, cursor []byte) (*Follower, error) {
	detector, err := NewDetector(rules)
	if err != nil {
		return nil, err
	}
	f := &Follower{
		detector: detector, log: log, accounts: accounts, memory: lateWriteTime,
		passedOver: map[string]fs.FileInfo{}, buffer: make([]byte, MaxRowBytes), resumed: len(cursor) > 0,
	}
	for _, rule := range rules.Rules {
		f.memory = max(f.memory, rule.Window)
	}
	if f.resumed {
		if err := json.Unmarshal(cursor, &f.state); err != nil {
			return nil, fmt.Errorf("the stored place in %s cannot be read: %w", log, err)
		}
	} else if history, err := rotatedFiles(log); err != nil {
		return nil, err
	} else if len(history) > 0 {
		f.state.Since = history[len(history)-1].info.ModTime()
	}
	encoded, err := json.Marshal(rules)
	if err != nil {
		return nil, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(encoded))
	for _, s := range f.state.Segments {
		if digest == f.state.Rules {
			s.known = s.Offset
		}
	}
	f.state.Rules = digest
	return f, f.loadAccounts()
}

// Close closes the log's files.
func (f *Follower) Close() {
	for _, s := range f.state.Segments {
		s.close()
	}
}

// Poll reads the next stretch of the log. After an error, start again from the last cursor.
func (f *Follower) Poll(now time.Time) (*Batch, error) {
	batch := &Batch{}
	if err := f.findFiles(); err != nil {
		return nil, err
	}
	f.refreshAccounts(batch)
	for _, s := range f.state.Segments {
		if s.file == nil {
			if f.resumed && s == f.lastKnown() {
				batch.Problems = append(batch.Problems, fmt.Errorf(
					"%s: the file that was being read before the restart is gone, so anything written to it after byte %d was not seen", f.log, s.Offset))
			}
			continue
		}
		var err error
		if batch.More, err = f.read(s, batch, now); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		if batch.More {
			break
		}
	}
	if f.resumed = false; !batch.More {
		f.retire(now)
	}
	stored := f.state
	stored.Segments = slices.DeleteFunc(slices.Clone(stored.Segments), func(s *segment) bool { return !s.hasRows() })
	var err error
	batch.Cursor, err = json.Marshal(stored)
	return batch, err
}

// lastKnown returns the newest of the files that the cursor named.
func (f *Follower) lastKnown() (last *segment) {
	for _, s := range f.state.Segments {
		if s.Offset > 0 {
			last = s
		}
	}
	return last
}

// read takes one chunk of a file, and reports whether there was anything to take.
func (f *Follower) read(s *segment, batch *Batch, now time.Time) (bool, error) {
	replaying := s.parsed < s.known
	chunk := f.buffer
	if replaying {
		chunk = chunk[:min(int64(len(chunk)), s.known-s.parsed)]
	}
	n, err := s.file.ReadAt(chunk, s.parsed)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if !s.intact() {
		return true, nil // It was truncated under the read. The next poll finds its copy.
	}
	if info, err := s.file.Stat(); err == nil && !strings.HasSuffix(s.name, ".gz") {
		s.info = info
	}
	s.touch(s.info)
	if s.parsed == 0 {
		if err := checkIsText(chunk[:n]); err != nil {
			return false, err
		}
		if _, whole := jsonDocumentStart(chunk[:n], f.detector.logColumns); whole && n > 2 {
			return false, errors.New("only JSON Lines and CSV can be followed, and this is one JSON document")
		}
	}
	if s.pass == nil {
		s.pass = &pass{Detector: f.detector, ahead: s.file}
		s.lines = newLineReader(f.detector.logColumns, s.pass.row)
	}
	s.pass.flag, s.pass.wait, s.pass.Problems, s.pass.Unjudged = batch.add, f.wait, nil, 0
	if replaying {
		s.pass.flag, s.pass.wait = func(*Rule, *pb.Transaction) error { return nil }, nil
	}
	final := n < len(f.buffer) && (replaying || f.rotated(s) && now.Sub(s.Modified) > settleTime)
	used, err := s.lines.split(chunk[:n], final)
	if err != nil {
		return false, err
	}
	if s.parsed += int64(used); s.parsed > s.Offset {
		s.Offset, s.Head = s.parsed, headOf(io.NewSectionReader(s.file, 0, headBytes), s.parsed)
	}
	if !replaying {
		batch.report(s, used > 0)
	}
	return used > 0, nil
}

func (b *Batch) add(rule *Rule, t *pb.Transaction) error {
	b.Alerts.For(rule).Add(t)
	return nil
}

func (b *Batch) report(s *segment, grew bool) {
	for _, problem := range s.pass.Problems {
		b.Problems = append(b.Problems, fmt.Errorf("%s: %w", s.name, problem))
	}
	if rest := s.pass.Unjudged - int64(len(s.pass.Problems)); rest > 0 {
		b.Problems = append(b.Problems, fmt.Errorf("%s: %d more rows up to line %d could not be judged", s.name, rest, s.lines.line))
	}
	if grew && s.pass.Transfers == 0 && s.pass.Unjudged == 0 && s.lines.csv.header == nil && s.lines.line > 1 {
		b.Problems = append(b.Problems, fmt.Errorf("%s: none of its %d lines so far is a transfer or a header with the columns that are needed", s.name, s.lines.line))
	}
}
