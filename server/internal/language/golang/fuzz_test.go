package golang

import (
	"bytes"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTranscript(f *testing.F) {
	f.Add([]byte("\x16=== RUN   TestA\nout\x16=== RUN   TestA/b\n\x16=== PAUSE TestA/b\n\x16=== NAME  \n\x16--- FAIL: TestA (0.00s)\n\x16FAIL\n"), []byte("testing.tRunner.func1"))
	f.Fuzz(func(t *testing.T, stdout, stderr []byte) {
		printed := readTranscript(stdout)
		for _, name := range append(printed.culprits(stderr), printed.ended...) {
			if printed.tests[name] == nil || !utf8.ValidString(name) {
				t.Errorf("%q is no test", name)
			}
			for part := range strings.SplitSeq(name, "/") {
				if !regexp.MustCompile(Pattern([]string{part})).MatchString(part) {
					t.Errorf("%q does not select itself", part)
				}
			}
		}
		if !bytes.Contains(stdout, []byte(marker)) && (len(printed.tests) > 0 || printed.verdict != "") {
			t.Error("took unframed output for a result")
		}
	})
}

func FuzzWitness(f *testing.F) {
	f.Add([]byte("\ufeffpackage p\r\nfunc TestA(*testing.T) {}\r\nfunc FuzzB(_ /* x\n */ *F) { // y\r\n}\nfunc TestC(\n\tt *testing.T,\n) { t = nil }\nfunc Example() {}"))
	f.Fuzz(func(t *testing.T, source []byte) {
		witnessed := new(planting).witnessed(parseTestFile("a_test.go", source), nil)
		parses := func(source []byte) bool {
			_, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
			return err == nil
		}
		if parses(source) != parses(witnessed) || bytes.Count(source, []byte("\n")) != bytes.Count(witnessed, []byte("\n")) {
			t.Errorf("%q became %q", source, witnessed)
		}
	})
}
