package store

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Outage names the cause of an error that may pass if the call is repeated, and is "" for any other.
func Outage(err error) string {
	const full, unreachable = "the database's disk is full", "the database cannot be reached"
	if lite, ok := errors.AsType[*sqlite.Error](err); ok {
		switch lite.Code() & 0xff {
		case sqlite3.SQLITE_FULL:
			return full
		case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR:
			return "the database is busy or cannot be written"
		}
	}
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		if pg.Code == "53100" {
			return full
		}
		// Classes: connection exception, transaction rollback, insufficient resources, operator intervention.
		if strings.Contains("08 40 53 57", pg.Code[:2]) {
			return unreachable
		}
	}
	_, network := errors.AsType[*net.OpError](err)
	if network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) {
		return unreachable
	}
	return ""
}
