package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// GetEvidence returns an incident's bundle, its approved package or its reversal list.
func (s *Service) GetEvidence(ctx context.Context, req *pb.GetEvidenceRequest) (*pb.GetEvidenceResponse, error) {
	if req.GetIncludeHeldOut() {
		if err := auth.Allow(callerOf(ctx), "include_held_out", approver); err != nil {
			return nil, err
		}
	}
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	name, content, err := s.evidencePart(ctx, id, req)
	return &pb.GetEvidenceResponse{
		Filename: fmt.Sprintf("patchlane-%s-%s", id, name), Content: content, Sha256: fmt.Sprintf("%x", sha256.Sum256(content)),
	}, err
}

func (s *Service) evidencePart(ctx context.Context, id string, req *pb.GetEvidenceRequest) (name string, content []byte, err error) {
	if req.GetPart() == pb.EvidencePart_EVIDENCE_PART_REVERSALS {
		in, err := s.Store.Incident(ctx, id)
		if err != nil {
			return "", nil, err
		}
		return "reversals.csv", evidence.ReversalsCSV(in), nil
	}
	contents, err := s.Pipeline.Evidence(ctx, id)
	if err != nil {
		return "", nil, err
	}
	shownTo(ctx, contents.Incident)
	contents.IncludeHeldOut, contents.Version, contents.Secrets = req.GetIncludeHeldOut(), s.Version, s.Secrets
	name, ready, write := "evidence.tar.gz", incident.HasEvidence, evidence.Write
	if req.GetPart() == pb.EvidencePart_EVIDENCE_PART_PACKAGE {
		name, ready, write = "package.tar.gz", incident.HasPackage, evidence.Package
	}
	if err := ready(contents.Incident); err != nil {
		return "", nil, err
	}
	if req.GetIncludeDependencies() {
		if err := contents.PackDependencies(ctx, s.Pipeline.Sandboxes); err != nil {
			return "", nil, refusal.Precondition("NO_DEPENDENCIES", "the dependencies cannot be packed: %v", err)
		}
	}
	var archive bytes.Buffer
	if err = write(&archive, contents, s.Signer); errors.Is(err, evidence.ErrSecret) {
		err = refusal.Precondition("SECRET_IN_EVIDENCE", "%v", err)
	}
	return name, archive.Bytes(), err
}
