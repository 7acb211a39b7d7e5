package evidence

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// minSecretLength keeps a placeholder such as "none" from being blanked in every log.
const minSecretLength = 8

const blank = "[redacted]"

// The shapes of credentials that turn up in logs and reports. None can match a double quote, so
// blanking one keeps JSON valid.
var (
	tokenShape = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*?-----END [A-Z ]*PRIVATE KEY-----` +
		`|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|whsec_|npm_)[A-Za-z0-9_+/-]{20,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`)
	tokenHints    = []string{"PRIVATE KEY", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "sk-", "k_live_", "whsec_", "npm_", "AKIA", "ASIA"}
	urlPassword   = regexp.MustCompile(`(://[^\s/:@"\\]*:)[^\s/@"\\]+(@)`)
	authorization = regexp.MustCompile(`(uthorization: (?:Bearer|Basic|[Tt]oken) )[A-Za-z0-9._~+/=-]{16,}()`)
)

type secrets []string

func newSecrets(values []string) secrets {
	return slices.DeleteFunc(slices.Clone(values), func(s string) bool { return len(s) < minSecretLength })
}

// scrub blanks the installation's secrets, and anything that has the shape of one.
func (s secrets) scrub(data []byte) []byte {
	for _, secret := range s {
		data = bytes.ReplaceAll(data, []byte(secret), []byte(blank))
	}
	// The pattern has no fixed prefix, so it is slow on megabytes of output that hold no hint of it.
	if slices.ContainsFunc(tokenHints, func(hint string) bool { return bytes.Contains(data, []byte(hint)) }) {
		data = tokenShape.ReplaceAll(data, []byte(blank))
	}
	for _, pattern := range []*regexp.Regexp{urlPassword, authorization} {
		data = pattern.ReplaceAll(data, []byte("${1}"+blank+"${2}"))
	}
	return data
}

// refuse is for files that a hash pins, which cannot be scrubbed.
func (s secrets) refuse(name string, data []byte) error {
	if slices.ContainsFunc(s, func(secret string) bool { return bytes.Contains(data, []byte(secret)) }) {
		return fmt.Errorf("%w: one of this server's own is in %s, so replace that credential", ErrSecret, name)
	}
	return nil
}
