package chat

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// Protocol is what an endpoint speaks, by its name in the settings.
type Protocol string

// The protocols.
const (
	Completions Protocol = "openai"
	Responses   Protocol = "responses"
	Messages    Protocol = "anthropic"
)

// Locate takes an address as people copy it: a bare host, a base, or the whole address of the call.
// It returns the protocol, which the address decides if none is named, and the base for its SDK.
func Locate(address url.URL, named string) (Protocol, string, error) {
	protocol := cmp.Or(Protocol(strings.ToLower(strings.TrimSpace(named))), usualProtocol(address))
	for _, call := range []string{"/chat/completions", "/responses", "/messages"} {
		address.Path = strings.TrimSuffix(address.Path, call)
	}
	switch {
	case protocol == Messages:
		address.Path = strings.TrimSuffix(address.Path, "/v1")
	case protocol != Completions && protocol != Responses:
		return "", "", fmt.Errorf("the protocol is %q, but must be responses, openai or anthropic", named)
	case isAzure(address) && (address.Path == "" || address.Path == "/openai"):
		address.Path = "/openai/v1"
	case address.Path == "":
		address.Path = "/v1"
	}
	return protocol, address.String(), nil
}

func usualProtocol(address url.URL) Protocol {
	switch path := address.Path; {
	case strings.HasSuffix(path, "/chat/completions"):
		return Completions
	case strings.HasSuffix(path, "/responses"):
		return Responses
	case strings.HasSuffix(path, "/messages"), isUnder(address, "api.anthropic.com"), isAzure(address) && strings.HasPrefix(path, "/anthropic"):
		return Messages
	case isUnder(address, "api.openai.com"), isAzure(address):
		return Responses
	}
	return Completions
}

func isAzure(address url.URL) bool {
	return isUnder(address, "openai.azure.com") || isUnder(address, "cognitiveservices.azure.com") || isUnder(address, "services.ai.azure.com")
}

func isUnder(address url.URL, domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+domain)
}
