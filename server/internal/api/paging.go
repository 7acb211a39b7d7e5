package api

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/patchlane/patchlane/server/internal/refusal"
)

const (
	defaultPageSize = 50
	maxPageSize     = 500
)

type pagedRequest interface {
	proto.Message
	GetPageSize() int32
	GetPageToken() string
}

// pageToken ties a position to the filters that it was found under. It grants no access.
type pageToken[P any] struct {
	Filters  string `json:"f"`
	Position P      `json:"p"`
}

// paginate returns one page and the token for the next. fetch returns up to limit items after a
// position, whose zero value is the start, and positionOf gives an item's.
func paginate[T, P any](request pagedRequest, fetch func(after P, limit int) ([]T, error), positionOf func(T) P) ([]T, string, error) {
	filters, err := filtersOf(request)
	if err != nil {
		return nil, "", err
	}
	var token pageToken[P]
	if request.GetPageToken() != "" {
		raw, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
		if err != nil || json.Unmarshal(raw, &token) != nil || token.Filters != filters {
			return nil, "", refusal.Invalid("BAD_PAGE_TOKEN", "page_token is not one that this list gave with these filters")
		}
	}
	size := min(int(request.GetPageSize()), maxPageSize)
	if size == 0 {
		size = defaultPageSize
	}
	items, err := fetch(token.Position, size+1)
	if err != nil || len(items) <= size {
		return items, "", err
	}
	next, err := json.Marshal(pageToken[P]{Filters: filters, Position: positionOf(items[size-1])})
	return items[:size], base64.RawURLEncoding.EncodeToString(next), err
}

// paginateAll is paginate for a short list that is already in memory, in a fixed order.
func paginateAll[T any](request pagedRequest, all []T, name func(T) string) ([]T, string, error) {
	return paginate(request, func(after string, limit int) ([]T, error) {
		rest := all
		for i, item := range all {
			if name(item) == after {
				rest = all[i+1:]
			}
		}
		return rest[:min(limit, len(rest))], nil
	}, name)
}

func filtersOf(request pagedRequest) (string, error) {
	filters := proto.Clone(request).ProtoReflect()
	fields := filters.Descriptor().Fields()
	for _, name := range []protoreflect.Name{"page_size", "page_token", "with_counts"} {
		if field := fields.ByName(name); field != nil {
			filters.Clear(field)
		}
	}
	digest, err := fingerprint(filters.Interface())
	return digest[:12], err
}

// fingerprint is a digest of a message's type and content.
func fingerprint(message proto.Message) (string, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(proto.MessageName(message)), message)
	return fmt.Sprintf("%x", sha256.Sum256(encoded)), err
}
