package store

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
)

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// each runs a query and visits its rows.
func each(ctx context.Context, db querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// amongAtOnce is how many values one IN list holds.
const amongAtOnce = 64

// eachAmong is each for a query that ends in a column, which must have one of some values.
func eachAmong(ctx context.Context, db querier, visit func(*sql.Rows) error, query string, args arguments, values []any) error {
	for some := range slices.Chunk(values, amongAtOnce) {
		// Lists of two lengths keep the prepared statements few.
		length := amongAtOnce
		if len(some) <= 4 {
			length = 4
		}
		padded, all := slices.Concat(some, slices.Repeat(some[:1], length-len(some))), slices.Clone(args)
		among := query + ` IN (` + all.add(padded...) + `)`
		if err := each(ctx, db, visit, among, all...); err != nil {
			return err
		}
	}
	return nil
}

// collect runs a query and returns what scan makes of each row.
func collect[T any](ctx context.Context, db querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	var all []T
	err := each(ctx, db, func(rows *sql.Rows) error {
		all = append(all, *new(T))
		return scan(rows, &all[len(all)-1])
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return all, nil
}

// collectMap runs a query of two columns, and returns the second by the first.
func collectMap[V any](ctx context.Context, db querier, query string, args ...any) (map[string]V, error) {
	all := map[string]V{}
	err := each(ctx, db, func(rows *sql.Rows) error {
		var key string
		var value V
		err := rows.Scan(&key, &value)
		all[key] = value
		return err
	}, query, args...)
	return all, err
}

func scanOne[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

func scanMessage[T any, M interface {
	*T
	proto.Message
}](rows *sql.Rows, into *M) error {
	var encoded sql.RawBytes
	if err := rows.Scan(&encoded); err != nil {
		return err
	}
	*into = new(T)
	return proto.Unmarshal(encoded, *into)
}

// arguments numbers the parameters of a query that is put together at run time.
type arguments []any

// add returns the placeholders of its values, separated by commas.
func (a *arguments) add(values ...any) string {
	marks := make([]string, len(values))
	for i, value := range values {
		*a = append(*a, value)
		marks[i] = "$" + strconv.Itoa(len(*a))
	}
	return strings.Join(marks, ", ")
}

// limit returns a LIMIT clause. Without the cast, SQLite plans the statement again for every call.
func (a *arguments) limit(n int) string { return " LIMIT CAST(" + a.add(n) + " AS BIGINT)" }

func anys[T any](values []T) []any {
	all := make([]any, len(values))
	for i, value := range values {
		all[i] = value
	}
	return all
}
