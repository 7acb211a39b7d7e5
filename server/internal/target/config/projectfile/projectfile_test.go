package projectfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAScriptGivesItsSimpleCommands(t *testing.T) {
	for script, want := range map[string]string{
		`TZ=UTC node --test 'a b/*.js' && echo "x; y" 2>&1 | cat <in.txt`: `[{["TZ=UTC"] ["node" "--test" "a b/*.js"] []} {[] ["echo" "x; y"] []} {[] ["cat"] ["in.txt"]}]`,
		"# npm ci\nif [ -d a ]; then (mvn \\\n install); fi":              `[{[] ["[" "-d" "a" "]"] []} {[] ["mvn" "install"] []}]`,
		`sh -c "./run a\ b" $HOME`:                                        `[{[] ["./run" "a b"] []}]`,
		`mkdir "$A/$(pwd)"`:                                               `[{[] ["mkdir" "$A/$(pwd)"] []} {[] ["pwd"] []}]`,
		`echo 'open`:                                                      `[]`,
	} {
		var commands []struct{ env, words, inputs []string }
		for _, c := range Script(script) {
			commands = append(commands, struct{ env, words, inputs []string }{c.Env, c.Words, c.Inputs})
		}
		if got := fmt.Sprintf("%q", commands); got != want {
			t.Errorf("%s: got %s", script, got)
		}
	}
}

func TestAListIsReadFromItsOwnTable(t *testing.T) {
	const iniFile = "[other]\npaths = no\n\n[tool:pytest]\npaths =\n    a\n    # no\n    b\nnext = 1\n"
	const tomlFile = "[other]\npaths = ['no']\n[tool.pytest]\npaths = [\n 'a', # no]\n \"b\",\n]\nline = 'a b'\n"
	for _, save := range []func(string) []byte{
		func(file string) []byte { return []byte(file) },
		func(file string) []byte { return []byte("\uFEFF" + strings.ReplaceAll(file, "\n", "\r\n")) },
	} {
		for i, got := range [][]string{
			INIWords(save(iniFile), "tool:pytest", "paths"), TOMLWords(save(tomlFile), "tool.pytest.paths"), TOMLWords(save(tomlFile), "tool.pytest.line"),
		} {
			if !slices.Equal(got, []string{"a", "b"}) {
				t.Errorf("%d: got %q", i, got)
			}
		}
	}
}
