export CGO_ENABLED = 0
BUF = tools/node_modules/.bin/buf

.PHONY: gen
gen:
	flock /tmp/board/gen.lock sh -c '$(BUF) format -w proto && $(BUF) lint proto && $(BUF) generate'
