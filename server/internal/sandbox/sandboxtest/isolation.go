package sandboxtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

var isolationChecks = []check{
	{"CannotReachTheHost", func(t *trial) {
		box := t.create(sandbox.Spec{Files: t.probe()})
		t.want("the host's listener", Output(t, box, `./probe dial $1 2>/dev/null; ./probe interfaces`, listen(t)), "lo\n")
	}},
	{"CannotTouchHostFiles", func(t *trial) {
		planted := plant(t)
		box := t.create(sandbox.Spec{})
		script := `exec 2>/dev/null; cat $1/planted /proc/*/root$1/planted; echo changed >$1/planted; touch $1/new; true`
		t.want("the planted file", Output(t, box, script, planted), "")
		wantUntouched(t, planted)
	}},
	{"SeesNoHostEnvironment", func(t *trial) {
		if os.Getenv(plantedVariable) == "" {
			t.Fatalf("TestMain must call sandboxtest.Main")
		}
		box := t.create(sandbox.Spec{})
		seen := Output(t, box, `env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; true`)
		for what, secret := range map[string]string{"variable": plantedValue, "process": filepath.Base(os.Args[0])} {
			if strings.Contains(seen, secret) {
				t.Errorf("the sandbox sees the host's %s %s", what, secret)
			}
		}
	}},
	{"HasNoPrivilege", func(t *trial) {
		box := t.create(sandbox.Spec{})
		script := `[ "$(id -u)" != 0 ] || echo root; grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status
			for path in / /usr /usr/bin /etc /etc/passwd /proc/sys/kernel/core_pattern; do [ ! -w $path ] || echo $path is writable; done`
		t.want("privileges", Output(t, box, script), "CapPrm:\t0000000000000000\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n")
	}},
}

// listen opens a listener on the host's loopback that answers "reached".
func listen(t *trial) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	t.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = fmt.Fprint(conn, "reached")
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}
