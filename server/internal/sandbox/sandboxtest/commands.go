package sandboxtest

import (
	"fmt"
	"strings"
	"sync"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

var commandChecks = []check{
	{"ReportsHowCommandsEnd", func(t *trial) {
		box := t.create(sandbox.Spec{})
		if info := box.Info(); info.ID == "" || info.Backend == "" || info.Network == "" || info.Limits == "" {
			t.Errorf("Info has a gap: %+v", info)
		}
		for script, want := range map[string]string{
			`printf 'out\377\000'; printf err >/dev/stderr; exit 3`: "3 out\xff\x00 err",
			`kill -TERM $$`: "143  ",
			`exit 125`:      "125  ",
		} {
			r := t.exec(box, Shell(script))
			t.want(script, fmt.Sprintf("%d %s %s%s", r.ExitCode, r.Stdout, r.Stderr, r.Exceeded), want)
		}
		t.want("a missing program", fmt.Sprint(t.exec(box, sandbox.Command{Args: []string{"no-such-program"}}).ExitCode), "127")
		for _, cmd := range []sandbox.Command{{}, {Args: []string{"true"}, Dir: "/work/missing"}, {Args: []string{"true"}, Env: []string{"no value"}}} {
			if result, err := box.Exec(t.Context(), cmd); err == nil {
				t.Errorf("%+v cannot be run, yet gave %+v", cmd, result)
			}
		}
	}},
	{"PassesInputUnchanged", func(t *trial) {
		box := t.create(sandbox.Spec{Files: Files{"a b/keep": ""}})
		awkward := "it's $(not) `run` \"*\" \\n\nü; -- "
		cmd := Shell(`printf '%s|' "$1" "$2" "$VALUE" "$PWD" "$HOME" "$TMPDIR"; cat`, awkward, "")
		stdin := strings.Repeat("\x00\xffin\n", 60_000)
		cmd.Env, cmd.Dir, cmd.Stdin = []string{"VALUE=first", "VALUE=" + awkward}, "/work/a b", []byte(stdin)
		t.want("echo", string(t.exec(box, cmd).Stdout), awkward+"||"+awkward+"|/work/a b|/scratch/home|/tmp|"+stdin)
		t.want("no input", Output(t, box, "cat; pwd"), "/work\n")
	}},
	{"NamesItsUserAndHost", func(t *trial) {
		script := `id -un >/dev/null && id -gn >/dev/null && echo named; read -r host </proc/sys/kernel/hostname; grep -q "^127.0.0.1.*$host" /etc/hosts && echo resolves`
		t.want("the names", Output(t, t.create(sandbox.Spec{}), script), "named\nresolves\n")
	}},
	{"RunsCommandsAtOnce", func(t *trial) {
		box := t.create(sandbox.Spec{Files: t.probe()})
		var both sync.WaitGroup
		for _, names := range [][]string{{"a", "b"}, {"b", "a"}} {
			both.Go(func() {
				// Each waits for the other, and both listen on one port.
				script := `./probe serve 127.0.0.1:8000 & ./probe await 127.0.0.1:8000; touch $1; until [ -e $2 ]; do sleep 0.02; done`
				if r, err := box.Exec(t.Context(), Shell(script, names...)); err != nil || r.ExitCode != 0 || len(r.Stderr) > 0 {
					t.Errorf("%v, %d %s", err, r.ExitCode, r.Stderr)
				}
			})
		}
		both.Wait()
	}},
	{"RunsAServiceApart", func(t *trial) {
		box := t.create(sandbox.Spec{Files: t.probe()})
		t.must(box.Put(t.Context(), "/scratch/a/driver", Files{"traffic": "hidden-traffic"}.Tar()))
		cmd := Shell(`./probe await 127.0.0.1:8000; cat /scratch/a/driver/*; grep -l 'service-mar[k]' /proc/[0-9]*/cmdline`, "driver-mark")
		cmd.Service = &sandbox.Service{
			Hidden: []string{"/scratch/a/driver"},
			Env:    []string{"GREETING=hello"},
			Args: Shell(`exec 2>/dev/null; echo $GREETING; cat /scratch/a/driver/traffic /proc/*/root/scratch/a/driver/traffic
				echo changed >/scratch/a/driver/traffic; mv /scratch/a /scratch/b && mkdir -p /scratch/a/driver && echo swapped >/scratch/a/driver/traffic
				./probe linger /scratch/lock; ./probe serve service-mark 127.0.0.1:8000`).Args,
		}
		r := t.exec(box, cmd)
		t.want("the command", string(r.Stdout), "servedhidden-traffic")
		t.want("the service", string(r.ServiceOutput), "hello\n")
		Output(t, box, "./probe lock /scratch/lock")
	}},
}
