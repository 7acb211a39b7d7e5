package registry

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// minSecret is the length below which a password also turns up by chance in other people's code.
const minSecret = 12

// find returns the first group of each match of pattern in the settings, longest first.
func (s *Settings) find(patterns ...string) []string {
	all := strings.Join(s.Env, "\n")
	for name, content := range s.Files {
		if !strings.HasPrefix(name, Dir) {
			all += "\n" + string(content)
		}
	}
	var found []string
	for _, pattern := range patterns {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(all, -1) {
			if !strings.HasPrefix(match[1], "${") {
				found = append(found, match[1])
			}
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(found)
}

func (s *Settings) secrets() []string {
	return s.find(
		`://([^/\s@]+@)`,
		`://[^/\s@:]*:([^/\s@]+)@`,
		`(?im)^[^#;\s]*(?:token|password|secret|_auth)\w*[ \t]*[=:][ \t]*["']?([^\s"']{4,})`,
		`(?m)^(?:[^#<\n]*\s)?password[ \t]+(\S{4,})[ \t\r]*$`,
		`<(?:password|passphrase)>([^<]{4,})</`,
	)
}

// Redact removes passwords and the addresses of the user's proxies and registries from text.
func (s *Settings) Redact(text string) string {
	for _, secret := range s.secrets() {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	// Tools print an address with its password masked in their own ways.
	text = regexp.MustCompile(`://[^/\s@]+@`).ReplaceAllString(text, "://[secret]")
	for _, host := range s.find(`https?://(?:[^/\s@]+@)?([\w.-]+\.[\w-]+)`) {
		text = strings.ReplaceAll(text, host, "[configured host]")
	}
	return text
}

// HasSecrets reports whether CheckKept has anything to look for.
func (s *Settings) HasSecrets() bool { return len(s.needles()) > 0 }

func (s *Settings) needles() (needles [][]byte) {
	for _, secret := range s.secrets() {
		if len(secret) >= minSecret {
			needles = append(needles, []byte(secret))
		}
	}
	return needles
}

// CheckKept reads a snapshot as a tar, and refuses it if a step stored a password there.
func (s *Settings) CheckKept(snapshot io.Reader) error {
	needles := s.needles()
	if len(needles) == 0 {
		return nil
	}
	overlap := len(needles[0])
	buffer := make([]byte, overlap+1<<20)
	for reader := tar.NewReader(snapshot); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for kept := 0; err == nil; {
			var n int
			n, err = reader.Read(buffer[kept:])
			seen := buffer[:kept+n]
			if slices.ContainsFunc(needles, func(needle []byte) bool { return bytes.Contains(seen, needle) }) {
				return fmt.Errorf("a step stored a registry or proxy password in %s, where the target's code could read it; make the step remove that file", header.Name)
			}
			kept = copy(buffer, seen[max(0, len(seen)-overlap):])
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
}
