package chalk

import (
	"encoding/binary"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
)

// Numbers from Arrow's Message.fbs and Schema.fbs.
const (
	metadataV5        = 4
	headerSchema      = 1
	typeFloatingPoint = 3
	typeUTF8          = 5
	precisionDouble   = 2
	continuation      = 0xFFFFFFFF
)

// arrowSchema describes the dataset as an Arrow IPC schema message, which Chalk wants beside the
// Parquet. It is built by hand because Arrow's own module would be among the largest in the binary.
func arrowSchema() []byte {
	b := flatbuffers.NewBuilder(0)
	var fields []flatbuffers.UOffsetT
	for _, column := range datasetSchema().Fields() {
		fields = append(fields, arrowField(b, column))
	}
	list := b.CreateVectorOfTables(fields)
	b.StartObject(2) // Schema: endianness, fields.
	b.PrependUOffsetTSlot(1, list, 0)
	schema := b.EndObject()
	b.StartObject(3) // Message: version, header's type, header.
	b.PrependInt16Slot(0, metadataV5, 0)
	b.PrependByteSlot(1, headerSchema, 0)
	b.PrependUOffsetTSlot(2, schema, 0)
	b.Finish(b.EndObject())

	message := b.FinishedBytes()
	message = slices.Concat(message, make([]byte, -len(message)&7))
	prefix := binary.LittleEndian.AppendUint32(nil, continuation)
	return append(binary.LittleEndian.AppendUint32(prefix, uint32(len(message))), message...)
}

func arrowField(b *flatbuffers.Builder, column parquet.Field) flatbuffers.UOffsetT {
	name, children := b.CreateString(column.Name()), b.CreateVectorOfTables(nil)
	kind := byte(typeUTF8)
	b.StartObject(1) // Utf8 has no fields, and FloatingPoint has its precision.
	if column.Type().Kind() == parquet.Double {
		kind = typeFloatingPoint
		b.PrependInt16Slot(0, precisionDouble, 0)
	}
	details := b.EndObject()
	b.StartObject(6) // Field: name, nullable, type's type, type, dictionary, children.
	b.PrependUOffsetTSlot(0, name, 0)
	b.PrependBoolSlot(1, column.Optional(), false)
	b.PrependByteSlot(2, kind, 0)
	b.PrependUOffsetTSlot(3, details, 0)
	b.PrependUOffsetTSlot(5, children, 0)
	return b.EndObject()
}
