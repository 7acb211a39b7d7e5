package target

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestAFailureThatComesFromTheSandboxIsNamed(t *testing.T) {
	base, _ := tree.FromText(map[string]string{"shop/cart.py": "", ".gitmodules": "[submodule \"spec\"]\n\tpath = third/spec\n"})
	leftOut := func() []string {
		return []string{".env", "shop/_version.py", "dist/index.js", "shop/cart.py", "report"}
	}
	lab := &Lab{Target: &Target{Base: base, Config: &config.Config{}, LeftOut: leftOut}}
	for failure, want := range map[string]string{
		`dial tcp: lookup example.com on [::1]:53: read udp [::1]:4711->[::1]:53: read: connection refused`:    "network",
		`dial tcp 127.0.0.1:5432: connect: connection refused`:                                                 "PostgreSQL",
		`connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused`:                "PostgreSQL",
		`Connection to localhost:5432 refused. Check that the hostname and port are correct`:                   "PostgreSQL",
		`Error 111 connecting to localhost:6379. Connection refused.`:                                          "Redis",
		`Error: connect ECONNREFUSED ::1:27017`:                                                                "MongoDB",
		`exec: "protoc": executable file not found in $PATH`:                                                   "runs protoc",
		`./run.sh: 3: jq: not found`:                                                                           "runs jq",
		`run.sh: line 3: jq: command not found`:                                                                "runs jq",
		`Error: spawnSync ffmpeg ENOENT`:                                                                       "runs ffmpeg",
		"subprocess.py:1950: in _execute_child\nFileNotFoundError: [Errno 2] No such file or directory: 'dot'": "runs dot",
		`fatal: No names found, cannot describe anything.`:                                                     "tags",
		`fatal: ambiguous argument 'HEAD~1': unknown revision or path not in the working tree.`:                "history",
		`connect ECONNREFUSED 127.0.0.1:5432`:                                                                  "services: [postgres]",
		`open ../.env: no such file or directory`:                                                              "needs .env",
		`ModuleNotFoundError: No module named 'shop._version'`:                                                 "needs shop/_version.py",
		`Error: Cannot find module '../dist'`:                                                                  "needs dist/index.js",
		`Error: Cannot find module '/work/dist/index.js'`:                                                      "needs dist/index.js",
		`open third/spec/cases.json: no such file or directory`:                                                "submodule third/spec",
		`Error: Could not locate the bindings file. Tried:`:                                                    "install_scripts: true",

		`open shop/cart.py: no such file or directory`:                               "",
		`open other.env: no such file or directory`:                                  "",
		`.env has 2 lines, want 3`:                                                   "",
		`got 5432, want 6379`:                                                        "",
		`client_test.go:5432: dial tcp 127.0.0.1:41873: connect: connection refused`: "",
		`FileNotFoundError: [Errno 2] No such file or directory: 'report'`:           "",
		`store_test.go:12: user: not found`:                                          "",
	} {
		if got := lab.Difference(failure); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s\ngave %q, want %q", failure, got, want)
		}
	}
}
