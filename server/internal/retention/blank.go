package retention

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/store"
)

// ownFields name Patchlane's own things and its callers, which a customer may only happen to be named like.
var ownFields = []protoreflect.Name{
	"id", "incident_id", "benchmark_id", "sandbox_id", "target", "currency", "kind", "role", "backend", "commit", "prefix",
	"engineer", "engineers", "model", "caller", "reporter", "started_by", "author", "authors", "accepted_by",
	"external_authors", "candidate_authors", "connected_authors", "case_id", "variant_id",
}

// blanker erases names from every text of an incident, whichever fields the contract has.
type blanker struct {
	names
	// wider adds the ids and keys of the customer's transactions, which text about this incident may give.
	wider   names
	changed bool
	// sealed says that a name stands in bytes whose digest is part of the proof, which stay.
	sealed bool
}

func (b *blanker) dossier(d *store.Dossier) error {
	own := slices.Clone(b.all)
	for _, t := range transactionsOf(d.Incident) {
		if b.isOne(t.GetCustomerId()) || b.isOne(t.GetFromAccount()) {
			own = append(own, t.GetId(), cmp.Or(t.GetIdempotencyKey(), t.GetId()))
		}
	}
	b.wider = newNames(own)

	b.message(d.Incident.ProtoReflect(), false)
	for _, event := range d.Events {
		b.message(event.ProtoReflect(), false)
	}
	d.RequestIDs = slices.DeleteFunc(d.RequestIDs, func(id string) bool { return b.text(id, false) != id })
	for name, content := range d.Records {
		message, sealed := pipeline.RecordForm(name)
		if message == nil {
			d.Records[name] = []byte(b.text(string(content), sealed))
			continue
		}
		err := proto.Unmarshal(content, message)
		if err != nil {
			return err
		}
		b.message(message.ProtoReflect(), sealed)
		if d.Records[name], err = proto.Marshal(message); err != nil {
			return err
		}
	}
	return nil
}

func (b *blanker) text(text string, sealed bool) string {
	if sealed {
		b.sealed = b.sealed || b.inText(text)
		return text
	}
	replaced := b.wider.replace(text)
	b.changed = b.changed || replaced != text
	return replaced
}

func (b *blanker) message(message protoreflect.Message, sealed bool) {
	switch known := message.Interface().(type) {
	case *pb.Transaction:
		b.transaction(known)
		return
	case *pb.Exhibit:
		known.Text = b.lines(known.GetText())
	case *pb.Reproducer, *pb.Patch:
		sealed = true
	}
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		name := field.Name()
		if slices.Contains(ownFields, name) || strings.HasSuffix(string(name), "sha256") {
			return true
		}
		sealed := sealed && name != "rejection" || name == "candidate_patch"
		switch {
		case field.IsList():
			for list, i := value.List(), 0; i < list.Len(); i++ {
				list.Set(i, b.value(field, list.Get(i), sealed))
			}
		case field.IsMap():
			value.Map().Range(func(key protoreflect.MapKey, item protoreflect.Value) bool {
				value.Map().Set(key, b.value(field.MapValue(), item, sealed))
				return true
			})
		default:
			message.Set(field, b.value(field, value, sealed))
		}
		return true
	})
}

func (b *blanker) value(field protoreflect.FieldDescriptor, value protoreflect.Value, sealed bool) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(b.text(value.String(), sealed))
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(b.text(string(value.Bytes()), sealed)))
	case protoreflect.MessageKind:
		b.message(value.Message(), sealed)
	}
	return value
}

// lines erases whole lines, since the rest of a log's line is about the customer too.
func (b *blanker) lines(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if b.wider.inText(line) {
			line, b.changed = erased+"\n", true
		}
		out.WriteString(line)
	}
	return out.String()
}

// transaction keeps the amount and the time, so that totals stay right, and the other parties.
func (b *blanker) transaction(t *pb.Transaction) {
	fields := []*string{&t.RequesterId, &t.CustomerId, &t.FromAccount, &t.ToAccount}
	gone := slices.DeleteFunc(fields, func(party *string) bool { return !b.isOne(*party) })
	if b.isOne(t.GetCustomerId()) || b.isOne(t.GetFromAccount()) {
		gone = append(gone, &t.Id, &t.CustomerId, &t.IdempotencyKey, &t.Reason)
	}
	if b.isOne(t.GetRequesterId()) {
		gone = append(gone, &t.IdempotencyKey)
	}
	for _, field := range gone {
		if *field != "" && *field != erased {
			*field, b.changed = erased, true
		}
	}
	t.Id, t.IdempotencyKey, t.Reason = b.text(t.GetId(), false), b.text(t.GetIdempotencyKey(), false), b.text(t.GetReason(), false)
}
