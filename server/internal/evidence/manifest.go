package evidence

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/patchlane/patchlane/internal/review"
)

// FormatVersion rises only when an older release would misread a new bundle.
const FormatVersion = 1

const (
	payloadType   = "application/vnd.in-toto+json"
	predicateType = "https://github.com/patchlane/patchlane/evidence/v1"
)

// Claim is the predicate of the manifest: what the signer says of the files.
type Claim struct {
	FormatVersion int    `json:"formatVersion"`
	Patchlane     string `json:"patchlaneVersion"`
	IncidentID    string `json:"incidentId"`
	Target        string `json:"target"`
	State         string `json:"state"`
	Verdict       string `json:"verdict"`
	Strength      string `json:"strength"`
	BaseSHA256    string `json:"baseSha256"`
	PatchSHA256   string `json:"patchSha256"`

	OpenQuestions      int   `json:"openQuestions"`
	FailedOnBothSides  int32 `json:"failedOnBothSides"`
	SkippedOnBothSides int32 `json:"skippedOnBothSides"`
}

// seal adds the signer's public key, the scripts' list of hashes and the manifest over them all.
func (s *Signer) seal(files archive, c Contents) error {
	files[signerFile] = s.PEM()
	files["SHA256SUMS"] = files.sums()
	in, suite := c.Incident, c.Incident.GetVerification().GetSuite()
	claim, err := json.Marshal(Claim{
		FormatVersion, c.Version, in.GetId(), in.GetFinding().GetTarget(), in.GetState().String(),
		in.GetVerification().GetVerdict().String(), in.GetVerification().GetStrength().String(),
		c.Base.Digest(), in.GetPatch().GetSha256(),
		len(review.Open(in.GetVerification(), in.GetDecision())), suite.GetFailedOnBothSides(), suite.GetSkippedOnBothSides(),
	})
	if err != nil {
		return err
	}
	statement := &intoto.Statement{Type: intoto.StatementTypeUri, PredicateType: predicateType, Predicate: &structpb.Struct{}}
	if err := protojson.Unmarshal(claim, statement.Predicate); err != nil {
		return err
	}
	for _, name := range files.names() {
		statement.Subject = append(statement.Subject, &intoto.ResourceDescriptor{Name: name, Digest: map[string]string{"sha256": sha256Hex(files[name])}})
	}
	files[manifestFile], err = s.envelop(statement)
	return err
}

func (s *Signer) envelop(statement *intoto.Statement) ([]byte, error) {
	payload, err := stableJSON(statement)
	if err != nil {
		return nil, err
	}
	signer, err := dsse.NewEnvelopeSigner(s)
	if err != nil {
		return nil, err
	}
	envelope, err := signer.SignPayload(context.Background(), payloadType, payload)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope)
}

// openManifest returns the statement only if key signed it.
func openManifest(manifest []byte, key PublicKey) (*intoto.Statement, error) {
	var envelope dsse.Envelope
	if err := json.Unmarshal(manifest, &envelope); err != nil || envelope.PayloadType != payloadType {
		return nil, errors.New(manifestFile + " is not a signed in-toto statement")
	}
	verifier, err := dsse.NewEnvelopeVerifier(key)
	if err != nil {
		return nil, err
	}
	_, payload, err := verifier.VerifyAndDecode(context.Background(), &envelope)
	if err != nil {
		return nil, errors.New("the manifest's signature does not match")
	}
	// No hash covers the envelope itself, so it may hold nothing but the one signed statement.
	if again, _ := json.Marshal(envelope); !bytes.Equal(again, manifest) || len(envelope.Signatures) != 1 || envelope.Signatures[0].KeyID == "" {
		return nil, errors.New(manifestFile + " was changed")
	}
	statement := &intoto.Statement{}
	if err := lenientJSON.Unmarshal(payload, statement); err != nil {
		return nil, fmt.Errorf("the manifest's statement cannot be read: %w", err)
	}
	return statement, statement.Validate()
}

// lenientJSON reads fields that a later release has dropped, or an earlier one lacks.
var lenientJSON = protojson.UnmarshalOptions{DiscardUnknown: true}

// stableJSON undoes the random spacing that protojson adds on purpose.
func stableJSON(message proto.Message) ([]byte, error) {
	encoded, err := protojson.Marshal(message)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = json.Indent(&out, encoded, "", "  ")
	return append(out.Bytes(), '\n'), err
}
