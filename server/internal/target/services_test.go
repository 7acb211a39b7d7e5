package target_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestPostgresAndRedisAreFreshForEachRun(t *testing.T) {
	t.Parallel()
	needs.Program(t, "psql")
	needs.Program(t, "redis-server")
	const project = tapProject + `services:
  - Redis
  - {name: postgres, setup: psql -f schema.sql}
-- schema.sql --
CREATE TABLE runs (n int);
-- test.sh --
echo 1..2
[ "$(psql "$DATABASE_URL" -qAtc 'INSERT INTO runs VALUES (1); SELECT count(*) FROM runs')" = 1 ] && echo ok 1 - postgres
[ "$(redis-cli -u "$REDIS_URL" incr runs)" = 1 ] && echo ok 2 - redis
`
	workspace := openOn(t, targettest.Lab(t, project), project)
	for range 2 {
		if report, err := workspace.RunTests(t.Context(), nil); err != nil || len(report.IDs(language.Passed)) != 2 {
			t.Fatalf("%v %+v", err, report)
		}
	}
	if got := printed(t, workspace, `psql -Atc 'SELECT count(*) FROM runs'; ls -d /scratch/services.* | wc -l`); got != "0 1" {
		t.Errorf("a command saw %q", got)
	}
	// A replay's driver and the program that it drives share the servers.
	result, err := workspace.Exec(t.Context(), sandbox.Command{
		Args:    []string{"sh", "-c", "until redis-cli get by 2>/dev/null | grep program; do sleep 0.02; done"},
		Service: &sandbox.Service{Args: []string{"sh", "-c", "redis-cli set by program; sleep 3600"}},
	})
	if err != nil || string(result.Stdout) != "program\n" {
		t.Errorf("%v %+v", err, result)
	}
}

func TestAnyServerIsAwaitedAndOneThatFailsIsAFault(t *testing.T) {
	t.Parallel()
	for service, want := range map[string]string{
		`command: "sleep 0.1; touch $SERVICE_DIR/up; sleep 3600", ready: test -e $SERVICE_DIR/up`: "input 3",
		`command: no-such-server, ready: "false"`:                                                 "the service own did not start:\nsh: 1: no-such-server",
		`command: sleep 3600, ready: "true", setup: "echo no schema; false"`:                      "the service own could not be set up:\nno schema",
	} {
		project := tapProject + "services: [{name: own, " + service + "}]\n"
		result, err := openOn(t, targettest.Lab(t, project), project).Exec(t.Context(), sandbox.Command{Args: []string{"sh", "-c", "cat; exit 3"}, Stdin: []byte("input ")})
		got := fmt.Sprintf("%s%d", result.Stdout, result.ExitCode)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %q, want %q", service, got, want)
		}
	}
}

func TestAMistakeInAServiceIsNamed(t *testing.T) {
	for services, want := range map[string]string{
		"[mysql]":                     `patchlane.yaml:2: services[0] is "mysql", which needs both command and ready`,
		"[postgres, PostgreSQL]":      "names postgres a second time",
		"[{name: redis, image: r:7}]": `no "image"`,
		"[{command: a, ready: b}]":    "needs a name",
	} {
		if _, err := target.New(targettest.Tree(t, tapProject+"services: "+services), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", services, err, want)
		}
	}
}
