// Package yamlfile reads the YAML and JSON files that people write: strictly, within limits, and
// with the line of any mistake.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file.
const (
	MaxBytes   = 16 << 20
	MaxDepth   = 64
	MaxAliases = 16
)

// Decode fills into from a file's bytes. An unknown or repeated key is an error, and a file
// with no content leaves into as it is. name is what errors call the file.
func Decode(name string, data []byte, into any) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return fmt.Errorf("%s:%d: the text is not UTF-8; save the file in that encoding", name, bytes.Count(data, []byte("\n"))+1)
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	if hasContent, err := checkShape(data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	} else if !hasContent {
		return nil
	}
	err = yaml.UnmarshalWithOptions(data, into, yaml.Strict())
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		number := located.GetToken().Position.Line
		return fmt.Errorf("%s:%d: %s", name, number, cmp.Or(pastingMistake(data, number), located.GetMessage()))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// checkShape refuses what the parser would drop, and what would make its work grow faster than the file.
func checkShape(data []byte) (hasContent bool, err error) {
	depth, dashes, aliases := 0, 0, 0
	started, ended := false, false
	for _, t := range lexer.Tokenize(string(data)) {
		switch t.Type {
		case token.CommentType:
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = started
		default:
			if started = true; ended {
				return false, fmt.Errorf("line %d starts a second document; the file must hold one", t.Position.Line)
			}
		}
		if t.Type == token.SequenceEntryType {
			dashes++
		} else {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.AliasType:
			aliases++
		}
		if depth+dashes > MaxDepth {
			return false, fmt.Errorf("line %d is nested deeper than the limit of %d", t.Position.Line, MaxDepth)
		}
		if aliases > MaxAliases {
			return false, fmt.Errorf("line %d passes the limit of %d aliases", t.Position.Line, MaxAliases)
		}
	}
	return started, nil
}

// pastingMistake names what copying from a page or a chat does to a line, which the parser's own
// message would not.
func pastingMistake(data []byte, number int) string {
	lines := strings.Split(string(data), "\n")
	line := lines[min(max(number, 1), len(lines))-1]
	key, rest, _ := strings.Cut(line, ":")
	switch content := strings.TrimLeft(line, " \t"); {
	case strings.HasPrefix(content, "```"):
		return "this line is a Markdown fence: remove it, and the one that closes it"
	case strings.HasPrefix(content, "//"), strings.HasPrefix(content, "/*"):
		return "a comment must start with #"
	case strings.Contains(key, "\u00a0"), strings.HasPrefix(rest, "\u00a0"):
		return "this line has a no-break space, as text from a web page does: type a plain space"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t") && !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return "this line is indented with a tab: use spaces"
	}
	return ""
}
