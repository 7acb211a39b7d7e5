package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// strictJSON refuses unknown fields, which Connect's own codec drops.
type strictJSON struct{ *connectproto.JSONCodec }

func (strictJSON) UnmarshalRead(_ context.Context, src io.Reader, into any) error {
	body, err := io.ReadAll(src)
	if err != nil {
		return err
	}
	if err = (protojson.UnmarshalOptions{RecursionLimit: 32}).Unmarshal(body, into.(proto.Message)); err == nil {
		return nil
	}
	if field := fieldAt(body, err); field != "" {
		return fmt.Errorf("%s: %w", field, err)
	}
	return err
}

var errorPosition = regexp.MustCompile(`\(line (\d+):(\d+)\)`)

// fieldAt returns the last key before the place of a protojson error. Where a list or a message was
// due, protojson gives that place but not the field.
func fieldAt(body []byte, err error) string {
	match := errorPosition.FindStringSubmatch(err.Error())
	if match == nil || !strings.Contains(err.Error(), "unexpected token") {
		return ""
	}
	line, _ := strconv.Atoi(match[1])
	column, _ := strconv.Atoi(match[2])
	lines := bytes.SplitAfterN(body, []byte("\n"), line)
	last := []rune(string(lines[len(lines)-1]))
	lines[len(lines)-1] = []byte(string(last[:min(column-1, len(last))]))
	before := bytes.Join(lines, nil)

	var key string
	for tokens := json.NewDecoder(bytes.NewReader(before)); ; {
		token, err := tokens.Token()
		if err != nil {
			return key
		}
		if name, ok := token.(string); ok && bytes.HasPrefix(bytes.TrimSpace(before[tokens.InputOffset():]), []byte(":")) {
			key = name
		}
	}
}
