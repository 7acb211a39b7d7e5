package target

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Digest differs between two labs in which the same tree's tests could read anything different.
func (l *Lab) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s %q %q", l.Base.Digest(), l.pinned.Digest(), l.Config.JSON(), l.Env(), l.snapshots)))
}

// IsSecret reports whether a role's sandboxes hold files that no engineer may learn of.
func IsSecret(role string) bool {
	return strings.HasPrefix(role, "held-out") || strings.HasPrefix(role, "replay")
}
