package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// OIDCConfig accepts an identity provider's JWTs as bearer tokens, and signs people in through it.
type OIDCConfig struct {
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// NameClaim defaults to "email".
	NameClaim string `yaml:"name_claim"`
	// Roles are tried in order, and the first that matches applies.
	Roles []OIDCRole `yaml:"roles"`

	// ClientID is the dashboard's client at the provider. It defaults to Audience.
	ClientID string `yaml:"client_id"`
	// ClientSecretEnv names the variable that holds that client's secret. A public client has none.
	ClientSecretEnv string `yaml:"client_secret_env"`
	// Scopes are asked for beside "openid". They default to "email" and "profile".
	Scopes []string `yaml:"scopes"`
	// RedirectURL defaults to /auth/callback on the host that the browser asked for.
	RedirectURL string `yaml:"redirect_url"`
}

// OIDCRole gives a role to people whose claim is, or is a list that holds, a value.
type OIDCRole struct {
	// Claim may be a path, such as Keycloak's realm_access.roles.
	Claim   string   `yaml:"claim"`
	Value   string   `yaml:"value"`
	Role    string   `yaml:"role"`
	Targets []string `yaml:"targets"`
}

// IdentityProvider is found when it is first needed, so that the server starts while it is down.
type IdentityProvider struct {
	OIDCConfig

	mu    sync.Mutex
	found *oidc.Provider
}

// NewIdentityProvider checks the settings, and calls nobody.
func NewIdentityProvider(cfg OIDCConfig) (*IdentityProvider, error) {
	if cfg.Audience == "" || len(cfg.Roles) == 0 {
		return nil, input.Bad(errors.New("oidc needs an audience and at least one of roles"))
	}
	for _, rule := range cfg.Roles {
		if _, err := ParseRole(rule.Role); err != nil {
			return nil, input.Bad(fmt.Errorf("oidc.roles: %w", err))
		}
		if rule.Claim == "" || rule.Value == "" {
			return nil, input.Bad(errors.New("each of oidc.roles needs a claim and a value"))
		}
	}
	if cfg.ClientSecretEnv != "" && cfg.clientSecret() == "" {
		return nil, input.Bad(fmt.Errorf("oidc.client_secret_env names %s, which is not set", cfg.ClientSecretEnv))
	}
	if cfg.RedirectURL != "" {
		address, err := url.Parse(cfg.RedirectURL)
		if err != nil || address.Host == "" || address.Path != callbackPath {
			return nil, input.Bad(fmt.Errorf("oidc.redirect_url must be the dashboard's address followed by %s", callbackPath))
		}
	}
	return &IdentityProvider{OIDCConfig: cfg}, nil
}

func withProviderClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second})
}

func (p *IdentityProvider) discover() (*oidc.Provider, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found == nil {
		// The provider keeps this context to fetch keys later, so it must outlive the call.
		provider, err := oidc.NewProvider(withProviderClient(context.Background()), p.Issuer)
		if err != nil {
			return nil, refusal.Unavailable("IDENTITY_PROVIDER_DOWN", "%s", discoveryFault(err))
		}
		p.found = provider
	}
	return p.found, nil
}

// discoveryFault names a cause for a caller who is not known yet, and so leaves out what the provider sent.
func discoveryFault(err error) string {
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return fmt.Sprintf("the identity provider calls itself %.200q, and oidc.issuer must be exactly that", mismatch.Discovered)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("the identity provider's certificate is not trusted (%v): name its authority in SSL_CERT_FILE where the server runs", untrusted.Err)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Sprintf("the identity provider cannot be reached: %v", failed.Err)
	}
	answer, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "oidc: "), ":")
	return fmt.Sprintf("oidc.issuer has no discovery document at /.well-known/openid-configuration (%.100s): check its path", answer)
}

// claimAt follows a path of names with dots between them. A name may have dots of its own, as a URL does.
func claimAt(claims map[string]any, path string) any {
	if value, ok := claims[path]; ok {
		return value
	}
	for i, r := range path {
		if inner, isObject := claims[path[:i]].(map[string]any); r == '.' && isObject {
			if value := claimAt(inner, path[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

// Identify returns whose JWT this is.
func (p *IdentityProvider) Identify(ctx context.Context, raw string) (*pb.Caller, error) {
	provider, err := p.discover()
	if err != nil {
		return nil, err
	}
	var claims map[string]any
	token, err := provider.Verifier(&oidc.Config{ClientID: p.Audience}).Verify(ctx, raw)
	if err == nil {
		err = token.Claims(&claims)
	}
	if err != nil {
		return nil, refusal.Unauthenticated("BAD_TOKEN", "the token was not accepted: %.200v", err)
	}
	return p.callerOf(claims)
}

func (p *IdentityProvider) callerOf(claims map[string]any) (*pb.Caller, error) {
	nameClaim := cmp.Or(p.NameClaim, "email")
	name, _ := claims[nameClaim].(string)
	if name == "" || (nameClaim == "email" && fmt.Sprint(claims["email_verified"]) == "false") {
		return nil, refusal.Unauthenticated("BAD_TOKEN", "the token has no verified %q claim", nameClaim)
	}
	for _, rule := range p.Roles {
		claim := claimAt(claims, rule.Claim)
		values, isList := claim.([]any)
		if !isList {
			values = []any{claim}
		}
		if slices.ContainsFunc(values, func(value any) bool { return value != nil && fmt.Sprint(value) == rule.Value }) {
			role, err := ParseRole(rule.Role)
			return &pb.Caller{Name: "oidc:" + name, Role: role, Targets: rule.Targets}, err
		}
	}
	return nil, refusal.Forbidden("NO_ROLE", "none of the claims of %s gives a role", name)
}
