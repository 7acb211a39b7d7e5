package golang

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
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

// canaryFile declares the canaries, in the same form as any other test.
func (p *planting) canaryFile(b *binary) *testFile {
	source := fmt.Appendf(nil, "package %s\n\nimport \"testing\"\n", b.files[0].pkg)
	for _, canary := range p.canaries {
		source = fmt.Appendf(source, "\nfunc %s(t *testing.T) {\n\tif %t {\n\t\tt.Error(\"got 0, want 1\")\n\t}\n}\n", canaryFunction(canary), canary.Fails)
	}
	return parseTestFile(path.Join(b.dir, strings.ToLower(p.word("file", b.dir)[:10])+"_test.go"), source)
}

// plant gives each binary its receipts and canaries, and fills a folder whose overlay.json builds them in.
func (s *suite) plant(ctx context.Context, overlayDir string, binaries []*binary) error {
	p := &planting{secret: rand.Text(), canaries: s.plan.Canaries}
	files, replace := map[string]string{}, map[string]string{}
	if s.layout.invented {
		maps.Copy(replace, inventedFiles)
	}
	for _, b := range binaries {
		b.receipts, b.canaries = map[string]string{}, p.canaries
		for _, file := range append(slices.Clone(b.files), p.canaryFile(b)) {
			for _, function := range file.functions {
				if function.body != 0 {
					b.receipts[function.name] = p.word("receipt", b.dir, function.name)
				}
			}
			files["files/"+file.name] = string(p.witnessed(file, b.receipts))
			replace[path.Join(sandbox.WorkDir, file.name)] = path.Join(overlayDir, "files", file.name)
		}
	}
	files["overlay.json"] = string(overlayJSON(replace))
	return stage.Write(ctx, s.box, overlayDir, files)
}

func overlayJSON(replace map[string]string) []byte {
	encoded, _ := json.Marshal(map[string]any{"Replace": replace}) // maps of strings always encode
	return encoded
}
