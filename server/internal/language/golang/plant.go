package golang

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// planting is what is added to a package's tests so that their results can be believed: canaries, and
// a receipt that each test logs only when it really passes. Code that prints or rewrites result lines
// does not know the secret from which the receipts come.
type planting struct {
	secret   string
	canaries []language.Canary
}

// word derives capital letters and digits from the secret.
func (p *planting) word(purpose ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", p.secret, purpose))
	return base32.StdEncoding.EncodeToString(sum[:15])
}

// receipts maps each witnessed function of a package to its receipt.
func (p *planting) receipts(dir string, files []*testFile) map[string]string {
	receipts := map[string]string{}
	for _, file := range p.withCanaries(dir, files) {
		for _, function := range file.functions {
			if function.body != 0 {
				receipts[function.name] = p.word("receipt", dir, function.name)
			}
		}
	}
	return receipts
}

// witnessed returns a file with each test made to log its receipt. No line moves. The first cleanup
// runs last, after every subtest; a panic would reach it before the test is marked failed.
func (p *planting) witnessed(f *testFile, receipts map[string]string) []byte {
	const witness = `%[1]s := %[2]s; %[1]s.Cleanup(func() { if !%[1]s.Failed() && !%[1]s.Skipped() { %[1]s.Log(%[3]q) } }); ` +
		`defer func() { if %[1]s_ := recover(); %[1]s_ != nil { %[1]s.Fail(); panic(%[1]s_) } }(); `
	unused := p.word("variable")[:8]
	var out bytes.Buffer
	done := 0
	for _, function := range f.functions {
		if function.body == 0 {
			continue
		}
		param := function.param
		if param == "" || param == "_" {
			param = "t" + unused
			out.Write(f.source[done:function.paramStart])
			out.WriteString(param + " ")
			done = function.paramEnd
		}
		out.Write(f.source[done:function.body])
		done = function.body
		fmt.Fprintf(&out, witness, "w"+unused, param, receipts[function.name])
	}
	out.Write(f.source[done:])
	return out.Bytes()
}

func canaryFunction(canary language.Canary) string { return "Test" + canary.Name }

// withCanaries adds a file that declares the canaries, in the same form as any other test.
func (p *planting) withCanaries(dir string, files []*testFile) []*testFile {
	source := fmt.Appendf(nil, "package %s\n\nimport \"testing\"\n", files[0].pkg)
	for _, canary := range p.canaries {
		source = fmt.Appendf(source, "\nfunc %s(t *testing.T) {\n\tif %t {\n\t\tt.Error(\"got 0, want 1\")\n\t}\n}\n", canaryFunction(canary), canary.Fails)
	}
	name := path.Join(dir, strings.ToLower(p.word("file", dir)[:10])+"_test.go")
	return append(slices.Clone(files), parseTestFile(name, source))
}

// overlay returns the content of a folder, at, whose overlay.json plants the packages' tests and
// leaves the tree as it is.
func (p *planting) overlay(at string, l *layout, packages map[string][]*testFile) (*tree.Tree, error) {
	files, replace := map[string]tree.File{}, map[string]string{}
	if l.invented {
		maps.Copy(replace, inventedFiles)
	}
	for dir, tests := range packages {
		receipts := p.receipts(dir, tests)
		for _, file := range p.withCanaries(dir, tests) {
			files["files/"+file.name] = tree.File{Data: p.witnessed(file, receipts)}
			replace[path.Join(sandbox.WorkDir, file.name)] = path.Join(at, "files", file.name)
		}
	}
	files["overlay.json"] = tree.File{Data: overlayJSON(replace)}
	return tree.New(files)
}

func overlayJSON(replace map[string]string) []byte {
	encoded, _ := json.Marshal(map[string]any{"Replace": replace}) // maps of strings always encode
	return encoded
}
