version: v2
inputs:
  - directory: proto
plugins:
  - local: bin/protoc-gen-go
    out: gen/go
    opt: paths=source_relative
  - local: bin/protoc-gen-go-grpc
    out: gen/go
    opt: paths=source_relative
  - local: bin/protoc-gen-connect-go
    out: gen/go
    opt: paths=source_relative
  # The server enforces the validation rules, so the other languages' clients go without them.
  - local: tools/node_modules/.bin/protoc-gen-es
    out: gen/ts
    opt: [target=js+dts, import_extension=js]
    exclude_types: &rules [buf.validate.field, buf.validate.oneof, buf.validate.message]
  - local: bin/python/bin/protoc-gen-py
    out: gen/python/src
    strategy: all
    exclude_types: *rules
  - local: bin/python/bin/protoc-gen-connectrpc
    out: gen/python/src
    strategy: all
    exclude_types: *rules
  - local: bin/protoc-gen-openapiv2
    out: gen/openapi
    strategy: all
    opt:
      - generate_unbound_methods=true
      - allow_merge=true
      - merge_file_name=patchlane
      - disable_default_errors=true
      - openapi_naming_strategy=simple
      - openapi_configuration=client/openapi.yaml
    # Streams are framed, which OpenAPI cannot describe.
    exclude_types:
      - patchlane.v1.PatchlaneService.StreamTimeline
      - patchlane.v1.PatchlaneService.RunBenchmark
