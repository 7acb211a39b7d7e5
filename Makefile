export CGO_ENABLED = 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS = -X github.com/patchlane/patchlane/server.Version=$(VERSION)
# A first run waits for the compiler, so it gets no debug tables, and the large API clients are not optimised.
API_CLIENTS = github.com/openai github.com/anthropics github.com/google/go-github gitlab.com/gitlab-org
QUICK_BUILD = -gcflags='all=-dwarf=false' $(foreach client,$(API_CLIENTS),-gcflags='$(client)/...=-dwarf=false -N -l')
BUF = tools/node_modules/.bin/buf
INSTALL = GOBIN=$(CURDIR)/bin go install
GO_PLUGINS = bin/protoc-gen-go bin/protoc-gen-go-grpc bin/protoc-gen-connect-go

.PHONY: run build test lint gen contract cases bench dist bubblewrap

## run: build, run the headline incident and ask for the decision
run: BUILD_FLAGS = $(QUICK_BUILD)
run: bubblewrap build
	@bin/patchlane demo --dashboard

## build: write bin/patchlane
build:
	@GOGC=400 GOMEMLIMIT=1500MiB scripts/progress "Building bin/patchlane" go build $(BUILD_FLAGS) -ldflags '-w $(LDFLAGS)' -o bin/patchlane ./cmd/patchlane

## test: needs Go, git and bubblewrap; a suite that needs more skips with its reason
test: bubblewrap
	go test -timeout 20m ./...

bubblewrap:
	@scripts/need-bubblewrap

## lint: Go, TypeScript, JavaScript, Python and the GitHub Action
lint: bin/golangci-lint bin/actionlint client/dashboard/node_modules tools/node_modules bin/python
	go vet -tags long,live ./...
	bin/golangci-lint run --build-tags long,live
	scripts/lint-actions bin/actionlint
	npm run --prefix client/dashboard lint
	tools/node_modules/.bin/eslint --config tools/eslint.config.mjs server tools/agents
	tools/node_modules/.bin/tsc --project tools
	bin/python/bin/ruff check --no-cache client/examples server
	MYPYPATH=gen/python/src bin/python/bin/mypy --strict --cache-dir bin/mypy client/examples/python server/internal/language/python

## gen: write gen/ from proto/, client/dashboard/ and the pinned Babel parser
gen: $(GO_PLUGINS) bin/protoc-gen-openapiv2 bin/python tools/node_modules tools/protodeps client/dashboard/node_modules
	$(BUF) format --write proto
	$(BUF) generate
	cp tools/node_modules/@babel/parser/lib/index.js tools/node_modules/@babel/parser/LICENSE gen/babel/
	npm run --prefix client/dashboard build

## contract: lint the contract, compare it with the released one, and check that gen/ is current
contract: gen
	$(BUF) lint proto
	$(BUF) breaking proto --against proto/released.binpb
	@test -z "$$(git status --porcelain -- gen proto)" || { git status --short -- gen proto; echo "gen/ is stale: commit what make gen wrote"; exit 1; }

## cases: judge every combination of the bank's bugs again
cases:
	go run ./server/tools/gencases

## bench: time each feature beside its baseline
bench: bubblewrap
	go test -p 1 -timeout 2h -run '^$$' -bench . ./...

## dist: write static binaries and their checksums to dist/
dist:
	@mkdir -p dist
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o dist/patchlane-$$platform ./cmd/patchlane || exit; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) patchlane-* >SHA256SUMS
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

$(GO_PLUGINS) &: go.mod
	$(INSTALL) tool

bin/protoc-gen-openapiv2:
	$(INSTALL) github.com/grpc-ecosystem/grpc-gateway/v2/protoc-gen-openapiv2@v2.35.0

bin/actionlint:
	$(INSTALL) github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

bin/golangci-lint:
	$(INSTALL) github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

bin/python: tools/requirements.txt
	python3 -m venv $@ && $@/bin/pip install --quiet --requirement $< && touch $@

%/node_modules: %/package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --prefix $* && touch $@

tools/protodeps: go.mod
	mkdir -p $@/buf/validate && go run ./tools/validateproto >$@/buf/validate/validate.proto && touch $@
