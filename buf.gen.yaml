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
