package incident

import (
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"hash"
	"strconv"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
)

// listDigest is the digest of a reversal list so far: the SHA-256 of one line for each transaction.
type listDigest struct {
	hash hash.Hash
	line []byte
}

func newListDigest() *listDigest { return &listDigest{hash: sha256.New()} }

// listDigest goes on from where the list's last transaction left it.
func (c *Change) listDigest() (digest *listDigest, err error) {
	digest, state := newListDigest(), c.Added.ListDigest
	if c.Incident.GetImpact().GetTransactions() == 0 {
		return digest, nil
	}
	if state == nil {
		if state, err = c.Archive.ListDigest(); err != nil {
			return nil, err
		}
	}
	return digest, digest.hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
}

func (d *listDigest) state() ([]byte, error) {
	return d.hash.(encoding.BinaryMarshaler).MarshalBinary()
}

func (d *listDigest) add(t *pb.Transaction) {
	line := d.line[:0]
	for _, field := range []string{t.GetId(), t.GetCustomerId(), t.GetFromAccount(), t.GetToAccount()} {
		line = append(strconv.AppendQuote(line, field), ' ')
	}
	line = append(strconv.AppendInt(line, t.GetAmountCents(), 10), ' ')
	line = strconv.AppendQuote(line, t.GetIdempotencyKey())
	if currency := t.GetCurrency(); currency != "" && currency != money.USD {
		line = append(append(line, ' '), currency...)
	}
	d.line = append(line, '\n')
	d.hash.Write(d.line)
}

func (d *listDigest) String() string { return hex.EncodeToString(d.hash.Sum(nil)) }

// shownPart returns the list, which only grows, as it was when it had a digest, with its totals. An
// empty digest means all of it.
func shownPart(in *pb.Incident, shown string) (part []*pb.Transaction, totals *pb.Impact, ok bool) {
	all := in.GetFinding().GetTransactions()
	if shown == "" || shown == in.GetImpact().GetReversalsSha256() {
		return all, in.GetImpact(), true
	}
	digest := newListDigest()
	for n, t := range all {
		if digest.String() == shown {
			totals, _ = measure(all[:n])
			return all[:n:n], totals, true
		}
		digest.add(t)
	}
	return nil, nil, false
}
