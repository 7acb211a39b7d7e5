version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD]
    breaking:
      use: [FILE]
  # Written by `make gen`.
  - path: tools/protodeps
    lint:
      ignore: [tools/protodeps]
    breaking:
      ignore: [tools/protodeps]
