package api

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	toolsPath = "/mcp/"
	// forwardedHeader keeps two nodes from passing a request back and forth while an incident moves.
	forwardedHeader = "Patchlane-Forwarded"
)

// ConnectEngineer hands out the address and token of an incident's tools.
func (s *Service) ConnectEngineer(ctx context.Context, req *pb.ConnectEngineerRequest) (*pb.ConnectEngineerResponse, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	in, err := s.Store.Incident(ctx, id)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(in.GetEngineers(), incident.External) {
		if err := s.allowEngineers(ctx, in.GetFinding().GetTarget(), incident.External); err != nil {
			return nil, err
		}
	}
	secret, err := s.Pipeline.ConnectEngineer(ctx, callerOf(ctx).GetName(), id)
	return &pb.ConnectEngineerResponse{McpPath: toolsPath + id, Token: secret}, err
}

// serveTools serves an external engineer, through the node that runs its incident.
func (s *Service) serveTools(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("incident")
	owner, err := s.admitEngineer(r, id)
	if err != nil {
		s.writeError(w, r, err)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, MaxRequestBytes)
	if owner.Host == "" || r.Header.Get(forwardedHeader) != "" {
		s.Tools(id).ServeHTTP(w, r)
		return
	}
	proxy := httputil.ReverseProxy{Transport: s.Peers, FlushInterval: -1, Rewrite: func(out *httputil.ProxyRequest) {
		out.SetURL(owner)
		out.Out.Header.Set(forwardedHeader, "1")
	}}
	proxy.ServeHTTP(w, r)
}

// admitEngineer returns the address of the node that runs the incident, which is empty for this one.
func (s *Service) admitEngineer(r *http.Request, id string) (*url.URL, error) {
	secret, err := auth.Bearer(r.Header.Get("Authorization"))
	if err != nil {
		return nil, err
	}
	token, err := s.Store.Token(r.Context(), secret)
	if err != nil {
		return nil, err
	}
	if token.Kind != store.TokenEngineer || token.IncidentID != id {
		return nil, refusal.Forbidden("WRONG_KIND_OF_TOKEN", "these tools need the token that ConnectEngineer gave for this incident")
	}
	if _, err := s.quotas.take(token.Caller.GetName(), false, s.Limits); err != nil {
		return nil, err
	}
	address, err := s.Store.OwnerAddress(r.Context(), id)
	if err != nil {
		return nil, err
	}
	return url.Parse(address)
}
