package python

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
)

func TestDeclaredRequirements(t *testing.T) {
	t.Parallel()
	python, dir := needs.Program(t, "python3"), t.TempDir()
	archive := txtar.Parse([]byte(`
-- 1/setup.py --
raise SystemExit("never run")
BASE = ["a>=1"]
setup(name="p", install_requires=BASE + ["b"], extras_require={"testing": ["c"], "docs": ["d"]})
-- 2/setup.cfg --
[options]
install_requires =
    a  # why
[options.extras_require]
dev = b
-- 3/requirements.txt --
a==1 \
    --hash=sha256:00
-- 3/requirements/test.txt --
-r ../more.txt
-e .
-- 3/more.txt --
b
-- 4/pyproject.toml --
[tool.poetry.dependencies]
python = "^3.9"
a = "^1.2"
c = {version = "*", python = "~3.6", platform = "win32"}
[tool.poetry.group.test.dependencies]
b = {version = "~0.3.1", extras = ["x"]}
-- 5/pyproject.toml --
[dependency-groups]
base = ["a"]
tests = [{include-group = "base"}]
dev = ["d"]
-- 5/tox.ini --
[testenv]
deps =
    b
    py27: old
-- tox.ini --
[testenv]
deps =
    dj32: Django>=3.2,<3.3
    dj42: Django>=4.2,<5
    djmain: https://example.com/main.tar.gz
    py27: pytest<5
`))
	archive.Files = append(archive.Files, txtar.File{Name: "declared.py", Data: []byte(stage.Text(scriptsIn("install"), "declared.py"))})
	files, err := txtar.FS(archive)
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(python, "-c", "from declared import *\nfor n in '12345': p = read_project(Path(n)); print(*p.needed, '|', *p.for_tests())\nprint(*tested_versions())")
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if want := "a>=1 b | c\na | b\na==1 | b\na>=1.2,==1.* c; python_version >= '3.6' and python_version == '3.6.*' and sys_platform == 'win32' | b[x]>=0.3.1,==0.3.*\n| b a\nDjango>=4.2,<5"; err != nil || strings.TrimSpace(string(out)) != want {
		t.Fatalf("got %v:\n%s", err, out)
	}
}
