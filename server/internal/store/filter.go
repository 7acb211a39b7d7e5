package store

import (
	"context"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Scope is the part of the incidents that a caller may know of. The zero value is all of them.
type Scope struct {
	Reporter string
	Targets  []string
	DemoOnly bool
}

// Filter chooses incidents. Zero fields choose all.
type Filter struct {
	Scope    Scope
	States   []pb.IncidentState
	Target   string
	Severity pb.Severity
	// Search is words that searchText must all have.
	Search string
	// BenchmarkID chooses that benchmark's incidents. Without it, no benchmark's are chosen.
	BenchmarkID  string
	RaisedBefore time.Time
	// AwaitingFirst puts incidents that await a decision before the rest.
	AwaitingFirst bool
}

// selection is a WHERE clause over the incidents.
type selection struct {
	terms []term
	// others are conditions that no index serves.
	others []condition
}

// condition writes itself into a query, with its values.
type condition func(*arguments) string

// term holds a column that has an index, incidents_by_COLUMN, to some values.
type term struct {
	column string
	values []any
}

// with adds a term, unless it has no values.
func (s selection) with(column string, values ...any) selection {
	if len(values) > 0 {
		s.terms = append(slices.Clip(s.terms), term{column, values})
	}
	return s
}

// and adds a condition, in which %s stands for its values if it has any.
func (s selection) and(text string, values ...any) selection {
	s.others = append(slices.Clip(s.others), func(args *arguments) string { return strings.Replace(text, "%s", args.add(values...), 1) })
	return s
}

func (s selection) where(args *arguments) string {
	conditions := []string{"1 = 1"}
	for _, other := range s.others {
		conditions = append(conditions, other(args))
	}
	for _, t := range s.terms {
		conditions = append(conditions, t.column+" IN ("+args.add(t.values...)+")")
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func (s Scope) selection() selection {
	chosen := selection{}.with("target", anys(s.Targets)...)
	if s.Reporter != "" {
		chosen = chosen.with("reporter", s.Reporter)
	}
	if s.DemoOnly {
		chosen = chosen.and("demo = 1")
	}
	return chosen
}

// The same condition, spelled so that SQLite can use incidents_counted, and so that it cannot. It would
// choose that index for a list too, and then sort every incident.
const realToCount, realToList = "benchmark_id = ''", "NOT benchmark_id <> ''"

// selection takes realToCount or realToList.
func (f Filter) selection(isReal string) selection {
	chosen := f.Scope.selection().inStates(f.States...)
	if f.Target != "" {
		chosen = chosen.with("target", f.Target)
	}
	if f.Severity != pb.Severity_SEVERITY_UNSPECIFIED {
		chosen = chosen.with("severity", int32(f.Severity))
	}
	for word := range strings.FieldsSeq(searchable(f.Search)) {
		chosen = chosen.and(`search_text LIKE %s ESCAPE '!'`, "%"+literally.Replace(word)+"%")
	}
	if !f.RaisedBefore.IsZero() {
		chosen = chosen.and("created_at < %s", f.RaisedBefore.UnixMicro())
	}
	if f.BenchmarkID != "" {
		// The first half lets the partial index serve.
		return chosen.and("benchmark_id <> '' AND benchmark_id = %s", f.BenchmarkID)
	}
	return chosen.and(isReal)
}

var literally = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// searchText holds nothing of the transactions or the evidence.
func searchText(in *pb.Incident) string {
	finding := in.GetFinding()
	return searchable(in.GetId(), finding.GetTitle(), finding.GetTarget(), finding.GetSource(), in.GetReporter(), in.GetDecision().GetCaller())
}

// searchable folds letter case here, as SQLite knows only ASCII's, and drops what PostgreSQL's text cannot hold.
func searchable(texts ...string) string {
	return strings.ToLower(strings.ToValidUTF8(strings.ReplaceAll(strings.Join(texts, " "), "\x00", " "), " "))
}

func (s selection) inStates(states ...pb.IncidentState) selection {
	var numbers []any
	for _, state := range states {
		numbers = append(numbers, int32(state))
	}
	return s.with("state", numbers...)
}

// probeRows is how far a term's matches are counted. A scan of that many takes a few milliseconds.
const probeRows = 5000

// bestIndex returns the clause that makes SQLite search by the term with the fewest matches. It keeps no
// statistics, and by itself may read every incident of a busy target to find those in a rare state.
func (s *Store) bestIndex(ctx context.Context, chosen selection) (clause string, err error) {
	if s.postgres || len(chosen.terms) < 2 {
		return "", nil
	}
	fewest := probeRows
	for _, t := range chosen.terms {
		var args arguments
		var matches int
		query := `SELECT count(*) FROM (SELECT 1 FROM incidents` + selection{terms: []term{t}}.where(&args) + args.limit(fewest) + `)`
		if err := s.reader.QueryRowContext(ctx, query, args...).Scan(&matches); err != nil {
			return "", err
		}
		if matches < fewest {
			fewest, clause = matches, " INDEXED BY incidents_by_"+t.column
		}
	}
	return clause, nil
}
