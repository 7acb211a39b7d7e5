package verify_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"
)

// serveModule offers versions of example.com/sign, by the body of its one function, and returns their go.sum.
func serveModule(t *testing.T, versions map[string]string) (goSum string) {
	const module, manifest = "example.com/sign", "module example.com/sign\n\ngo 1.22\n"
	files := map[string][]byte{}
	for version, body := range versions {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		for name, content := range map[string]string{"go.mod": manifest, "sign.go": "package sign\n\nfunc Of(n int) int { " + body + " }\n"} {
			entry, _ := writer.Create(module + "@" + version + "/" + name)
			fmt.Fprint(entry, content)
		}
		saved := filepath.Join(t.TempDir(), "module.zip")
		if err := errors.Join(writer.Close(), os.WriteFile(saved, archive.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		zipHash, zipErr := dirhash.HashZip(saved, dirhash.Hash1)
		modHash, modErr := dirhash.Hash1([]string{"go.mod"}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(manifest)), nil })
		if err := errors.Join(zipErr, modErr); err != nil {
			t.Fatal(err)
		}
		goSum += fmt.Sprintf("%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", module, version, zipHash, modHash)
		files[version+".zip"], files[version+".mod"], files[version+".info"] = archive.Bytes(), []byte(manifest), fmt.Appendf(nil, `{"Version": %q}`, version)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[path.Base(r.URL.Path)]; ok {
			_, _ = w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	t.Setenv("GOPROXY", proxy.URL)
	t.Setenv("GOSUMDB", "off")
	return goSum
}

func TestAChangedDependencyIsWhatIsTested(t *testing.T) {
	goSum := serveModule(t, map[string]string{"v1.0.0": "return 1", "v1.0.1": "return max(-1, min(1, n))", "v1.1.0": "return -1"})
	requiring := func(version string) string { return goMod + "\nrequire example.com/sign " + version + "\n" }
	project := func(settings string) subject {
		return subject{reproducer: named("TestAbs"), base: requiring("v1.0.0") + "-- go.sum --\n" + goSum + "-- patchlane.yaml --\n" + settings + "\n" +
			abs("example.com/sign", "return n * sign.Of(n)") + file("abs_test.go", "testing", absTest+"func TestSeven(t *testing.T) { if Abs(7) != 7 { t.Error() } }")}
	}
	project("allow_dependency_changes: true").judge(t,
		row{name: "an upgrade is the fix", patch: requiring("v1.0.1"), want: verified, flags: []string{"dependency-change"}},
		row{name: "a right fix, and a version that breaks a test", want: rejected, because: "TestSeven",
			patch: requiring("v1.1.0") + abs("example.com/sign", "if n < 0 {\n\t\treturn -n\n\t}\n\treturn n * sign.Of(n)")},
		row{name: "a version that cannot be fetched", patch: requiring("v9.0.0+incompatible"), want: inconclusive, because: "example.com/sign"},
	)
	project("allow_dependency_changes: true\nprepare: [\"true\"]").judge(t,
		row{name: "where preparing could run it", patch: requiring("v1.0.1"), want: inconclusive, because: "can run code while it has the network"})
}
