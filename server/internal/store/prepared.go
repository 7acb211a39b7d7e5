package store

import (
	"context"
	"database/sql/driver"
	"errors"
)

// maxPrepared bounds a connection's idle statements, since some are put together at run time.
const maxPrepared = 100

// preparedConnector makes SQLite connections that keep their statements, as pgx does for PostgreSQL.
// Parsing one costs more than running it. Doing this under database/sql takes in River's as well.
type preparedConnector struct{ driver.Connector }

func (c preparedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparedConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStmt{}}, nil
}

// sqliteConn leaves out the driver's Exec and Query, so database/sql prepares each statement, and
// closes it after its rows.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparedConn needs no lock, since database/sql holds one around each call.
type preparedConn struct {
	sqliteConn
	idle map[string]sqliteStmt
}

func (c *preparedConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if stmt, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return preparedStmt{stmt, c, query}, nil
	}
	stmt, err := c.sqliteConn.PrepareContext(context.WithoutCancel(ctx), query)
	if err != nil {
		return nil, err
	}
	return preparedStmt{stmt.(sqliteStmt), c, query}, nil
}

func (c *preparedConn) Close() error { return errors.Join(c.closeIdle(), c.sqliteConn.Close()) }

func (c *preparedConn) closeIdle() (err error) {
	for _, stmt := range c.idle {
		err = errors.Join(err, stmt.Close())
	}
	clear(c.idle)
	return err
}

// preparedStmt is never interrupted. SQLite would roll back the whole transaction, with other
// callers' writes in it.
type preparedStmt struct {
	sqliteStmt
	conn  *preparedConn
	query string
}

func (s preparedStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.sqliteStmt.ExecContext(context.WithoutCancel(ctx), args)
}

func (s preparedStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.sqliteStmt.QueryContext(context.WithoutCancel(ctx), args)
}

// Close hands the statement back to its connection.
func (s preparedStmt) Close() (err error) {
	if _, twin := s.conn.idle[s.query]; twin {
		return s.sqliteStmt.Close()
	}
	if len(s.conn.idle) == maxPrepared {
		err = s.conn.closeIdle()
	}
	s.conn.idle[s.query] = s.sqliteStmt
	return err
}
