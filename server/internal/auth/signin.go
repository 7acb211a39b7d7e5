package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const callbackPath = "/auth/callback"

// SignIn takes a browser through the provider's authorization code flow, with PKCE, and ends it with a
// sign-in link. A sign-in under way is kept in a cookie, so any node can finish it.
type SignIn struct {
	Store *store.Store
	// Provider is nil where none is configured.
	Provider *IdentityProvider
	Logger   *slog.Logger
}

// Mount adds the routes under /auth/ to mux.
func (s SignIn) Mount(mux *http.ServeMux) {
	mux.HandleFunc("GET /auth/provider", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]bool{"configured": s.Provider != nil})
	})
	if s.Provider != nil {
		mux.HandleFunc("GET /auth/login", s.redirect(s.start))
		mux.HandleFunc("GET "+callbackPath, s.redirect(s.finish))
	}
}

// redirect gives the page only the kind of a failure, so that no link can put words on it.
func (s SignIn) redirect(step func(http.ResponseWriter, *http.Request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		next, err := step(w, r)
		if err != nil {
			s.Logger.WarnContext(r.Context(), "a sign-in through the identity provider failed", "error", err)
			next = "/signin#refused=" + cmp.Or(refusal.ReasonOf(err), "FAILED")
		}
		// http.Redirect would clean the path, which can turn one on this host into another host's.
		w.Header().Set("Location", next)
		w.WriteHeader(http.StatusSeeOther)
	}
}

func (s SignIn) start(w http.ResponseWriter, r *http.Request) (string, error) {
	provider, err := s.Provider.discover()
	if err != nil {
		return "", err
	}
	client := s.client(provider, r)
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	cookie := pendingCookie(client, state)
	cookie.Value = url.Values{"nonce": {nonce}, "verifier": {verifier}, "to": {localPage(r.FormValue("to"))}}.Encode()
	http.SetCookie(w, cookie)
	return client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), nil
}

func (s SignIn) finish(w http.ResponseWriter, r *http.Request) (string, error) {
	provider, err := s.Provider.discover()
	if err != nil {
		return "", err
	}
	client := s.client(provider, r)
	spent := pendingCookie(client, r.FormValue("state"))
	cookie, err := r.Cookie(spent.Name)
	if err != nil {
		return "", refusal.Unauthenticated("NOT_STARTED", "this browser started no such sign-in, or did so too long ago")
	}
	spent.MaxAge = -1
	http.SetCookie(w, spent)
	pending, err := url.ParseQuery(cookie.Value)
	if err != nil {
		return "", err
	}
	if denial := r.FormValue("error"); denial != "" {
		return "", refusal.Unauthenticated("DENIED", "the provider answered %.100q: %.300q", denial, r.FormValue("error_description"))
	}
	ctx := withProviderClient(r.Context())
	tokens, err := client.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(pending.Get("verifier")))
	if err != nil {
		return "", err
	}
	caller, err := s.identify(ctx, provider, tokens, pending.Get("nonce"))
	if err != nil {
		return "", err
	}
	code, err := TemporaryToken(ctx, s.Store, store.TokenSignIn, caller, signInLife)
	return localPage(pending.Get("to")) + "#signin=" + code, err
}

// identify reads the ID token over the UserInfo answer, since providers put claims in either.
func (s SignIn) identify(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, nonce string) (*pb.Caller, error) {
	raw, _ := tokens.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: s.clientID()}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if nonce == "" || id.Nonce != nonce {
		return nil, errors.New("the ID token is of another sign-in")
	}
	claims := map[string]any{}
	if provider.UserInfoEndpoint() != "" {
		info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
		if err != nil {
			return nil, fmt.Errorf("the provider's UserInfo: %w", err)
		}
		if info.Subject != id.Subject {
			return nil, errors.New("the provider's UserInfo is about someone else than its ID token")
		}
		if err := info.Claims(&claims); err != nil {
			return nil, err
		}
	}
	var signed map[string]any
	if err := id.Claims(&signed); err != nil {
		return nil, err
	}
	maps.Copy(claims, signed)
	return s.Provider.callerOf(claims)
}

func (s SignIn) clientID() string { return cmp.Or(s.Provider.ClientID, s.Provider.Audience) }

// client may take the request's word for its host, since a provider redirects only to addresses that it knows.
func (s SignIn) client(provider *oidc.Provider, r *http.Request) *oauth2.Config {
	scheme := "http"
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	scopes := s.Provider.Scopes
	if scopes == nil {
		scopes = []string{"email", "profile"}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	client := &oauth2.Config{
		ClientID: s.clientID(), ClientSecret: s.Provider.clientSecret(), Endpoint: provider.Endpoint(), Scopes: scopes,
		RedirectURL: cmp.Or(s.Provider.RedirectURL, scheme+"://"+r.Host+callbackPath),
	}
	if client.ClientSecret == "" {
		client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return client
}

func (c OIDCConfig) clientSecret() string { return strings.TrimSpace(os.Getenv(c.ClientSecretEnv)) }

// pendingCookie is named for its state, so that two tabs can sign in at once.
func pendingCookie(client *oauth2.Config, state string) *http.Cookie {
	return &http.Cookie{
		Name: "patchlane-sign-in-" + state, Path: callbackPath, MaxAge: int(signInLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(client.RedirectURL, "https:"),
	}
}

// localPage returns a page of this server, since its address will carry a sign-in code.
func localPage(to string) string {
	page, err := url.ParseRequestURI(to)
	if err != nil || len(to) > 1000 || page.Scheme != "" || strings.Contains(to, "#") {
		return "/"
	}
	if !strings.HasPrefix(page.Path, "/") || strings.HasPrefix(page.Path, "//") || strings.Contains(page.Path, `\`) {
		return "/"
	}
	return page.RequestURI()
}
