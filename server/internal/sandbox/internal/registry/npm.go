package registry

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const npmrc = sandbox.HomeDir + "/.npmrc"

var (
	// Such as "_authToken=…" in .npmrc, or NPM_CONFIG__AUTH=… among the variables.
	looseLogin      = regexp.MustCompile(`(?m)^[ \t]*((_auth|_authToken|_password|username)[ \t]*=)`)
	looseVariable   = regexp.MustCompile(`(?i)^npm_config__auth(token)?=(.*)`)
	defaultRegistry = regexp.MustCompile(`(?im)^[ \t]*(?:npm_config_)?registry[ \t]*=[ \t"']*https?://(?:[^/\s]*@)?([^\s"']+)`)
)

// scopeNpmLogins ties each login that names no registry to the user's own. Some clients would send
// it to whichever registry a project's .npmrc names.
func (s *Settings) scopeNpmLogins() {
	content := string(s.Files[npmrc])
	s.Env = slices.DeleteFunc(s.Env, func(pair string) bool {
		login := looseVariable.FindStringSubmatch(pair)
		if login != nil && login[1] != "" {
			content += "\n_authToken=" + login[2] + "\n"
		} else if login != nil {
			content += "\n_auth=" + login[2] + "\n"
		}
		return login != nil
	})
	registry := "registry.npmjs.org"
	if named := defaultRegistry.FindStringSubmatch(strings.Join(s.Env, "\n") + "\n" + content); named != nil {
		registry = strings.TrimSuffix(named[1], "/")
	}
	if looseLogin.MatchString(content) {
		s.Files[npmrc] = []byte(looseLogin.ReplaceAllStringFunc(content, func(key string) string { return "//" + registry + "/:" + strings.TrimSpace(key) }))
	}
}
