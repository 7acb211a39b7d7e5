package store

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// encode returns a message's binary form. Text that a target printed can hold any bytes, which
// protobuf refuses in a string, and one stray byte must not keep an incident from being stored.
func encode(message proto.Message) ([]byte, error) {
	if encoded, err := proto.Marshal(message); err == nil {
		return encoded, nil
	}
	mendText(message.ProtoReflect())
	return proto.Marshal(message)
}

func mendText(message protoreflect.Message) {
	mend := func(field protoreflect.FieldDescriptor, value protoreflect.Value) protoreflect.Value {
		switch field.Kind() {
		case protoreflect.StringKind:
			return protoreflect.ValueOfString(strings.ToValidUTF8(value.String(), "\uFFFD"))
		case protoreflect.MessageKind:
			mendText(value.Message())
		}
		return value
	}
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.IsList() {
			for list, i := value.List(), 0; i < list.Len(); i++ {
				list.Set(i, mend(field, list.Get(i)))
			}
		} else if !field.IsMap() {
			message.Set(field, mend(field, value))
		}
		return true
	})
}
