package bench

import (
	"fmt"
	"strings"
)

// project is a small library whose abs is wrong for negative numbers, in one built-in language.
// Its texts are formats.
type project struct {
	name, tool string
	// plain runs the whole suite as its own CI would.
	plain string
	// fixed is the files that never change, in txtar form.
	fixed string
	// source takes the body of abs and a number. tests takes more assertions.
	source, tests string
	// broken and right are bodies of abs, and shows is the assertion that tells them apart.
	broken, right, shows string
	// part is one more piece of the suite. It takes its number, and how many rounds of work it does.
	part string
	// parts and rounds make a suite that is busy for about ten seconds.
	parts, rounds int
}

func (p project) suite(parts, rounds int) string {
	var archive strings.Builder
	archive.WriteString(p.fixed)
	for number := range parts {
		fmt.Fprintf(&archive, p.part, number, rounds)
	}
	return archive.String()
}

var projects = []project{{
	name: "Go", tool: "go", plain: "go test -count=1 ./...",
	fixed:  "-- go.mod --\nmodule example.com/m\n\ngo 1.22\n",
	source: "-- abs.go --\npackage m\n\nfunc Abs(n int) int {\n\t%s\n}\n\nvar Edition = %d\n",
	tests:  "-- abs_test.go --\npackage m\n\nimport \"testing\"\n\nfunc TestAbs(t *testing.T) {\n\tif Abs(2) != 2 {\n\t\tt.Error(2)\n\t}\n%s}\n",
	broken: "return n", right: "return max(n, -n)", shows: "\tif Abs(-3) != 3 {\n\t\tt.Error(-3)\n\t}\n",
	part: `-- p%[1]d/mix.go --
package p

func Mix(h uint32) uint32 { return h*31 + %[1]d }
-- p%[1]d/mix_test.go --
package p

import "testing"

func TestMix(t *testing.T) {
	h := uint32(1)
	for range %[2]d {
		h = Mix(h) | 1
	}
	if h == 0 {
		t.Fail()
	}
}
`, parts: 40, rounds: 2e8,
}, {
	name: "Python", tool: "python3", plain: "python3 -m pytest -q",
	fixed:  "-- .gitignore --\n__pycache__\n.pytest_cache\n-- pyproject.toml --\n[tool.pytest.ini_options]\npythonpath = ['.']\n-- mix.py --\ndef mix(h):\n    return (h * 31 + 7) & 0xFFFF\n",
	source: "-- size.py --\ndef absolute(n):\n    %s\n\n\nEDITION = %d\n",
	tests:  "-- tests/test_size.py --\nfrom size import absolute\n\n\ndef test_absolute():\n    assert absolute(2) == 2\n%s",
	broken: "return n", right: "return max(n, -n)", shows: "    assert absolute(-3) == 3\n",
	part:  "-- tests/test_mix%d.py --\nfrom mix import mix\n\n\ndef test_mix():\n    h = 1\n    for _ in range(%d):\n        h = mix(h) | 1\n    assert h\n",
	parts: 10, rounds: 1e7,
}, {
	name: "JavaScript", tool: "node", plain: "node --test",
	fixed:  "-- package.json --\n{\"name\": \"m\", \"scripts\": {\"test\": \"node --test\"}}\n-- mix.js --\nexports.mix = (h) => (h * 31 + 7) & 0xffff;\n",
	source: "-- abs.js --\nexports.abs = (n) => {\n  %s\n};\nexports.edition = %d;\n",
	tests:  "-- test/abs.test.js --\n" + nodeTest + "const { abs } = require('../abs');\ntest('abs', () => {\n  assert.equal(abs(2), 2);\n%s});\n",
	broken: "return n;", right: "return Math.max(n, -n);", shows: "  assert.equal(abs(-3), 3);\n",
	part:  "-- test/mix%d.test.js --\n" + nodeTest + "const { mix } = require('../mix');\ntest('mix', () => {\n  let h = 1;\n  for (let i = 0; i < %d; i++) h = mix(h) | 1;\n  assert.ok(h);\n});\n",
	parts: 10, rounds: 6e8,
}, {
	name: "Rust", tool: "cargo", plain: "cargo test --offline",
	fixed:  "-- .gitignore --\ntarget\nCargo.lock\n-- Cargo.toml --\n[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n-- src/mix.rs --\npub fn mix(h: u32) -> u32 {\n    h.wrapping_mul(31)\n}\n",
	source: "-- src/lib.rs --\npub mod mix;\n\npub fn abs(n: i32) -> i32 {\n    %s\n}\n\npub const EDITION: u64 = %d;\n",
	tests:  "-- tests/abs.rs --\n#[test]\nfn abs() {\n    assert_eq!(m::abs(2), 2);\n%s}\n",
	broken: "n", right: "n.max(-n)", shows: "    assert_eq!(m::abs(-3), 3);\n",
	part:  "-- tests/mix%d.rs --\n#[test]\nfn mix() {\n    assert_ne!((0..%d).fold(1, |h, _| m::mix::mix(h) | 1), 0);\n}\n",
	parts: 10, rounds: 1e8,
}, {
	name: "Java", tool: "mvn", plain: "mvn --batch-mode --quiet test",
	fixed: `-- .gitignore --
target
-- pom.xml --
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>m</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
</project>
-- src/main/java/m/Mixer.java --
package m;
class Mixer { static int mix(int h) { return h * 31 + 7; } }
`,
	source: "-- src/main/java/m/Size.java --\npackage m;\nclass Size {\n  static int abs(int n) {\n    %s\n  }\n  static final long EDITION = %dL;\n}\n",
	tests:  "-- src/test/java/m/SizeTest.java --\n" + javaTest + "public class SizeTest {\n  @org.junit.Test public void abs() {\n    assertEquals(2, Size.abs(2));\n%s  }\n}\n",
	broken: "return n;", right: "return Math.max(n, -n);", shows: "    assertEquals(3, Size.abs(-3));\n",
	part: "-- src/test/java/m/Mix%[1]dTest.java --\n" + javaTest +
		"public class Mix%[1]dTest {\n  @org.junit.Test public void mix() {\n    int h = 1;\n    for (int i = 0; i < %[2]d; i++) h = Mixer.mix(h) | 1;\n    assertNotEquals(0, h);\n  }\n}\n",
	parts: 10, rounds: 6e8,
}}

const (
	nodeTest = "const test = require('node:test');\nconst assert = require('node:assert');\n"
	javaTest = "package m;\nimport static org.junit.Assert.*;\n"
)
