// Package yamlfile reads the YAML and JSON files that people write: strictly, within limits, and
// with the line of any mistake.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"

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

// Decode fills into from a file's bytes. An unknown or repeated key is an error. name is what
// errors call the file.
func Decode(name string, data []byte, into any) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return fmt.Errorf("%s:%d: the text is not UTF-8; save the file in that encoding", name, bytes.Count(data, []byte("\n"))+1)
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	if err := checkShape(data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	err = yaml.UnmarshalWithOptions(data, into, yaml.Strict())
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s", name, located.GetToken().Position.Line, located.GetMessage())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// checkShape refuses what the parser would drop, and what would make its work grow faster than the file.
func checkShape(data []byte) error {
	depth, dashes, aliases := 0, 0, 0
	started, ended := false, false
	for _, t := range lexer.Tokenize(string(data)) {
		switch t.Type {
		case token.CommentType:
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = started
		default:
			if started = true; ended {
				return fmt.Errorf("line %d starts a second document; the file must hold one", t.Position.Line)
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
			return fmt.Errorf("line %d is nested deeper than the limit of %d", t.Position.Line, MaxDepth)
		}
		if aliases > MaxAliases {
			return fmt.Errorf("line %d passes the limit of %d aliases", t.Position.Line, MaxAliases)
		}
	}
	return nil
}
