package storetest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/patchlane/patchlane/internal/needs"
)

// debianPgBouncer is not on an ordinary user's PATH.
const debianPgBouncer = "/usr/sbin/pgbouncer"

// PgBouncer returns the URL of an empty database behind a real PgBouncer, whose pool_mode is given
// and whose other settings are its defaults.
func PgBouncer(t testing.TB, poolMode string) string {
	t.Helper()
	if _, err := os.Stat(debianPgBouncer); err != nil {
		needs.Skip(t, "PgBouncer: install Debian's pgbouncer")
	}
	server, err := pgx.ParseConfig(Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	// Not t.TempDir: a socket's path must be short, and another user may have to write there.
	dir, err := os.MkdirTemp("", "pgbouncer-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	upstream := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, server.Database, server.User)
	if server.Password != "" {
		upstream += " password=" + server.Password
	}
	settings := filepath.Join(dir, "pgbouncer.ini")
	content := fmt.Appendf(nil, "[databases]\npooled = %s\n[pgbouncer]\nunix_socket_dir = %s\nauth_type = any\npool_mode = %s\n", upstream, dir, poolMode)
	if err := os.WriteFile(settings, content, 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(debianPgBouncer, settings)
	if os.Geteuid() == 0 { // It refuses to run as root, and only this user may reach the server's socket.
		cmd.Args = append(cmd.Args, "--user", "postgres")
		if err := os.Chmod(dir, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for range 3000 {
		var conn net.Conn
		if conn, err = net.Dial("unix", filepath.Join(dir, ".s.PGSQL.6432")); err == nil {
			conn.Close()
			return "postgres://patchlane@/pooled?port=6432&host=" + dir
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("PgBouncer did not start: ", err)
	return ""
}
