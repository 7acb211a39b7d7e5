package evidence

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func TestGitAmTakesThePackagedPatch(t *testing.T) {
	t.Parallel()
	for prefix, c := range map[string]Contents{"": clampIncident(t, "limit"), "tree": awkward(t)} {
		c.Incident.Base.Prefix, c.Incident.Finding.Title = prefix, "Übertrag is wrong"
		dir := unpackBundle(t, c)
		var packed bytes.Buffer
		must(0, Package(&packed, c, testSigner()))
		repo := map[string]string{"": "tree", "tree": "."}[prefix]
		out, status := shell(t, dir, "tar -xzf - && (cd package && sha256sum -c SHA256SUMS) && p=$PWD/package/fix.patch && cd "+repo+
			" && git init -q && git add . && git commit -qm base && git am $p && git log -1 --format=%B", packed.Bytes())
		if status != 0 || !strings.Contains(out, "Fix: Übertrag is wrong\n\nVerified") || digestOf(dir, "tree") != c.Incident.Verification.Hashes.After {
			t.Errorf("prefix %q: status %d:\n%s", prefix, status, out)
		}
	}
}

func TestOnlyTheApprovedBytesArePackaged(t *testing.T) {
	for want, spoil := range map[string]func(*pb.Incident){
		"nobody has approved":           func(in *pb.Incident) { in.Decision.Approved = false },
		"not the one that was approved": func(in *pb.Incident) { in.Patch.Diff += "\n" },
		"not the one that was verified": func(in *pb.Incident) { in.Verification.Hashes.After = "other" },
	} {
		c := clampIncident(t, "limit")
		spoil(c.Incident)
		if err := Package(&bytes.Buffer{}, c, testSigner()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestReversalsStayTextInASpreadsheet(t *testing.T) {
	in := &pb.Incident{Finding: &pb.Finding{Transactions: []*pb.Transaction{{
		Id: "=1+1", CustomerId: "\t@SUM(A1)", FromAccount: "007", ToAccount: "-2", AmountCents: 125005, RequesterId: "a;=b", IdempotencyKey: "k,\"1\"\n",
	}}}}
	rows := must(csv.NewReader(bytes.NewReader(ReversalsCSV(in))).ReadAll())
	if want := []string{"'=1+1", "", "'@SUM(A1)", "'007", "'-2", "1250.05", "125005", "a;'=b", `k,"1"`, "", "USD", "false"}; len(rows) != 2 || !slices.Equal(rows[1], want) {
		t.Errorf("rows = %q", rows)
	}
}

func TestASubjectNeverSpeaksOfACustomer(t *testing.T) {
	in := &pb.Incident{Patch: &pb.Patch{Files: []string{"pay.go"}}, Finding: &pb.Finding{Transactions: []*pb.Transaction{{CustomerId: "cust_7"}}}}
	for _, in.Finding.Title = range []string{"CUST_7 was robbed", "ann@example.com paid twice", "Card 4000 0000 0000 0002 was charged", "Someone lost $75"} {
		if got := Subject(in); got != "Fix a bug in pay.go" {
			t.Errorf("subject = %q", got)
		}
	}
}
