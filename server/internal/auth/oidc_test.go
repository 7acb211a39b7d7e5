package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/patchlane/patchlane/server/internal/auth"
)

func identify(t *testing.T, issuer, claim, token string) string {
	provider, err := auth.NewIdentityProvider(auth.OIDCConfig{
		Issuer: issuer, Audience: "patchlane", Roles: []auth.OIDCRole{{Claim: claim, Value: "on-call", Role: "approver"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	caller, err := provider.Identify(t.Context(), token)
	if err != nil {
		return err.Error()
	}
	return caller.GetRole().String()
}

func TestARoleMayLieInsideAClaim(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	token := oidctest.SignIDToken(key, "k", oidc.ES256, fmt.Sprintf(`{"iss": %q, "aud": ["patchlane", "account"], "exp": %d, "email": "a@example.com",
		"realm_access": {"roles": ["offline_access", "on-call"]}, "https://example.com/roles": ["on-call"],
		"resource_access": {"bank.app": {"roles": ["on-call"]}, "account": {"roles": ["view-profile"]}}}`, issuer.URL, time.Now().Add(time.Hour).Unix()))
	for claim, want := range map[string]string{
		"realm_access.roles": "APPROVER", "resource_access.bank.app.roles": "APPROVER", "https://example.com/roles": "APPROVER",
		"resource_access.account.roles": "none of the claims", "realm_access": "none of the claims", "roles": "none of the claims",
	} {
		if got := identify(t, issuer.URL, claim, token); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", claim, got, want)
		}
	}
}

func TestAFailedDiscoverySaysItsCause(t *testing.T) {
	provider := &oidctest.Server{}
	issuer, untrusted, gone := httptest.NewServer(provider), httptest.NewUnstartedServer(provider), httptest.NewServer(provider)
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>private")) }))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer issuer.Close()
	defer untrusted.Close()
	defer page.Close()
	gone.Close()
	provider.SetIssuer(issuer.URL)
	for address, want := range map[string]string{
		issuer.URL + "/":             fmt.Sprintf("calls itself %q", issuer.URL),
		issuer.URL + "/realms/wrong": "404 Not Found",
		untrusted.URL:                "certificate is not trusted",
		gone.URL:                     "connection refused",
		page.URL:                     "has no discovery document",
	} {
		if got := identify(t, address, "groups", "token"); !strings.Contains(got, want) || strings.Contains(got, "private") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
