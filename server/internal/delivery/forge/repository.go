package forge

import (
	"net/url"
	"regexp"
	"strings"
)

// Repository is where git finds a forge's repository.
type Repository struct {
	Host, Path string
	// User and Password are for a push over HTTPS.
	User, Password string
}

// Is reports whether a git remote is this very repository.
func (r Repository) Is(remote string) bool {
	host, path := SplitRemote(remote)
	return strings.EqualFold(host, r.Host) && strings.EqualFold(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), r.Path)
}

// scpRemote matches git@example.com:shop/pay.git.
var scpRemote = regexp.MustCompile(`^(?:[^/@]*@)?([^/:]+):(.*)$`)

// SplitRemote gives an empty host for a folder on this machine.
func SplitRemote(remote string) (host, path string) {
	if strings.Contains(remote, "://") {
		if parsed, err := url.Parse(remote); err == nil {
			return parsed.Hostname(), parsed.Path
		}
		return "unknown", ""
	}
	if parts := scpRemote.FindStringSubmatch(remote); parts != nil {
		return parts[1], parts[2]
	}
	return "", remote
}
