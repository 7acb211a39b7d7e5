package yamlfile

import (
	"encoding/json"
	"fmt"
	"regexp"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// jsonPosition matches protojson's prefix, whose position is not one in the user's file.
var jsonPosition = regexp.MustCompile(`^proto:[\s\x{a0}]*(syntax error )?(\(line \d+:\d+\): )?`)

// DecodeProto fills a message of the contract from a file in its JSON form, written as JSON or YAML.
func DecodeProto(name string, data []byte, into proto.Message) error {
	var value any
	if err := Decode(name, data, &value); err != nil {
		return err
	}
	if value == nil {
		return fmt.Errorf("%s is empty", name)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return FromJSON(name, encoded, into)
}

// FromJSON is DecodeProto for JSON that was made from the file, so that no position in it means anything.
func FromJSON(name string, encoded []byte, into proto.Message) error {
	if err := protojson.Unmarshal(encoded, into); err != nil {
		return fmt.Errorf("%s: %s", name, jsonPosition.ReplaceAllString(err.Error(), ""))
	}
	return nil
}
