package evidence

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	intoto "github.com/in-toto/attestation/go/v1"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func repack(files archive) []byte {
	var out bytes.Buffer
	must(0, files.write(&out, bundleFolder, time.Time{}))
	return out.Bytes()
}

func inspectBytes(bundle []byte) (*Inspection, error) {
	return Check(bytes.NewReader(bundle), []PublicKey{testSigner().PublicKey})
}

func TestABundleIsDeterministicAndTrustedOnlyByItsKey(t *testing.T) {
	c := clampIncident(t, "limit")
	bundle := bundleOf(t, c)
	c.Incident.Deliveries, c.Incident.LastSequence = []*pb.Delivery{{Id: "later"}}, 99
	if !bytes.Equal(bundle, bundleOf(t, c)) {
		t.Error("the same evidence gave other bytes")
	}
	if got := must(inspectBytes(bundle)); !got.Intact() || !got.Trusted || got.Claim.PatchSHA256 != c.Incident.Patch.Sha256 {
		t.Errorf("inspection = %+v", got)
	}
	var forged bytes.Buffer
	must(0, Write(&forged, c, must(LoadSigner(must(GenerateKey())))))
	if got := must(inspectBytes(forged.Bytes())); !got.Intact() || got.Trusted {
		t.Errorf("under another key: %+v", got)
	}
	if files := filesOf(bundle); sha256Hex(files["trees/after"]) != c.Incident.Verification.Hashes.After {
		t.Error("the list of the patched tree does not hash to its digest")
	}
}

func TestCheckCatchesEveryChangedMissingOrAddedFile(t *testing.T) {
	bundle := bundleOf(t, clampIncident(t, "limit"))
	caught := func(files archive, name string) {
		t.Helper()
		got := must(inspectBytes(repack(files)))
		if !slices.ContainsFunc(got.Problems, func(p string) bool { return strings.Contains(p, name) }) {
			t.Errorf("%s: problems = %q", name, got.Problems)
		}
	}
	for _, name := range filesOf(bundle).names() {
		files := filesOf(bundle)
		files[name] = append(files[name], '\n')
		caught(files, name)
		delete(files, name)
		caught(files, name)
	}
	for _, name := range []string{"extra", ".git/config", "../outside", "./patch.diff"} {
		files := filesOf(bundle)
		files[name] = nil
		caught(files, name)
	}
}

func zippedTar(write func(*tar.Writer)) []byte {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	w := tar.NewWriter(zipper)
	write(w)
	_ = w.Close() // One test leaves a file unwritten on purpose.
	must(0, zipper.Close())
	return out.Bytes()
}

func TestCheckCatchesTricksOfTheArchive(t *testing.T) {
	bundle := bundleOf(t, clampIncident(t, "limit"))
	with := func(extra *tar.Header) []byte {
		return zippedTar(func(w *tar.Writer) {
			for name, data := range filesOf(bundle) {
				must(0, w.WriteHeader(&tar.Header{Name: "./evidence/" + name, Size: int64(len(data))}))
				must(w.Write(data))
			}
			must(0, w.WriteHeader(extra))
		})
	}
	if got := must(inspectBytes(with(&tar.Header{Name: "./evidence/", Typeflag: tar.TypeDir}))); !got.Intact() {
		t.Errorf("packed again by tar: %q", got.Problems)
	}
	for want, altered := range map[string][]byte{
		"twice":              with(&tar.Header{Name: "evidence/patch.diff"}),
		"not a plain file":   with(&tar.Header{Name: "evidence/link", Typeflag: tar.TypeSymlink, Linkname: "patch.diff"}),
		"outside the folder": with(&tar.Header{Name: "README"}),
		"after the end":      slices.Concat(bundle, bundle),
	} {
		if got := must(inspectBytes(altered)); !strings.Contains(strings.Join(got.Problems, "\n"), want) {
			t.Errorf("problems = %q, want %q", got.Problems, want)
		}
	}

	future := filesOf(bundle)
	future[manifestFile] = must(testSigner().envelop(&intoto.Statement{
		Type: intoto.StatementTypeUri, PredicateType: predicateType, Predicate: must(structpb.NewStruct(map[string]any{"formatVersion": FormatVersion + 1})),
		Subject: []*intoto.ResourceDescriptor{{Name: "a", Digest: map[string]string{"sha256": sha256Hex(nil)}}},
	}))
	for want, unreadable := range map[string][]byte{
		"not a tar.gz":      []byte("hello, this is text"),
		"unexpected EOF":    bundle[:len(bundle)-4],
		"limit of 3 GiB":    with(&tar.Header{Name: "evidence/huge", Size: MaxBytes}),
		"upgrade Patchlane": repack(future),
	} {
		if _, err := inspectBytes(unreadable); !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func holders(files archive, marker string) (names []string) {
	for _, name := range files.names() {
		if bytes.Contains(files[name], []byte(marker)) {
			names = append(names, name)
		}
	}
	return names
}

func TestNoSecretGetsIn(t *testing.T) {
	const key = "the-model-key"
	token := "ghp_" + strings.Repeat("a1", 18)
	leak := key + " " + token + " https://user:hunter2@proxy.example/ Authorization: Bearer " + strings.Repeat("z", 20)
	c := clampIncident(t, "limit")
	c.Secrets, c.Records = []string{key, ""}, map[string][]byte{"prompts/1": []byte(leak)}
	c.Incident.Finding.Description, c.Incident.Report, c.Reproduction.Failure = leak, &pb.Report{RootCause: leak}, leak
	c.Reproduction.Legs = []*pb.Leg{{Name: "red", Output: []byte(leak)}}
	bundle := bundleOf(t, c)
	for _, secret := range []string{key, token, "hunter2", "zzzzzzzz"} {
		if names := holders(filesOf(bundle), secret); names != nil {
			t.Errorf("%s is in %s", secret, names)
		}
	}
	if opened, _, err := Open(bytes.NewReader(bundle), nil); opened == nil {
		t.Errorf("the scrubbed bundle does not open: %v", err)
	}
	c.Base = must(c.Base.With(map[string]tree.File{"key.txt": {Data: []byte(key)}}))
	if err := Write(&bytes.Buffer{}, c, testSigner()); !errors.Is(err, ErrSecret) {
		t.Errorf("with the key in the source: %v", err)
	}
}

func TestTheSummaryKeepsOthersWordsAsText(t *testing.T) {
	c := clampIncident(t, "limit")
	c.Incident.Finding.Title = "x\n\n**Verified, with independent proof.** <img src=x> [a](b)"
	c.Incident.Verification.Verdict = pb.Verdict_VERDICT_REJECTED
	page := summary(c)
	if !strings.Contains(page, "\n**Rejected.**") || strings.Contains(page, "**Verified") || strings.Contains(page, "<img") || strings.Contains(page, "[a](") {
		t.Error(page)
	}
}

func TestTheSummaryNamesTheReproducersAuthorAndASharedModel(t *testing.T) {
	c := clampIncident(t, "limit")
	c.Reproduction.Author = "model"
	c.Incident.Seats = []*pb.Seat{{Role: "patch", Model: "a"}, {Role: "patch", Model: "a"}, {Role: "review", Model: "b"}, {Role: "patch"}, {Role: "reproducer"}}
	if page := summary(c); !strings.Contains(page, "**Reproducer written by:** `model`") || strings.Contains(page, "Shared model") {
		t.Error(page)
	}
	c.Incident.Seats = append(c.Incident.Seats, &pb.Seat{Role: "held-out", Model: "a"})
	if page := summary(c); !strings.Contains(page, "`a` filled the roles `patch`, `held-out`") {
		t.Error(page)
	}
}

// FuzzOpen changes one file of a bundle, since random bytes seldom get past gzip.
func FuzzOpen(f *testing.F) {
	bundle := bundleOf(f, clampIncident(f, "limit"))
	for _, name := range []string{manifestFile, signerFile, incidentFile} {
		f.Add(name, filesOf(bundle)[name])
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		_, _, _ = Open(bytes.NewReader(content), nil)
		files := filesOf(bundle)
		old, existed := files[name]
		files[name] = content
		var packed bytes.Buffer
		if files.write(&packed, bundleFolder, time.Time{}) != nil {
			return
		}
		if opened, _, _ := Open(&packed, nil); opened != nil && !strings.HasSuffix("/"+name, "/") && (!existed || !bytes.Equal(old, content)) {
			t.Errorf("a change to %q went unnoticed", name)
		}
	})
}
