VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LINT := bin/golangci-lint
LINT_VERSION := v2.15.0

export CGO_ENABLED := 0
# gRPC's trace pages call methods by name, which makes the linker keep them all: a third of the binary, and of its resident size.
export GOFLAGS += -tags=grpcnotrace

.PHONY: build demo lab test lint bench bench-balance soak fuzz clean

build:
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ ./cmd/...

demo: build
	@scripts/install-packages lab
	bin/ucentral-lab demo

lab: build
	@scripts/install-packages lab
	bin/ucentral-lab demo --keep

# One package at a time: the lab's BFD sessions flap when compilers take every core.
test:
	@scripts/install-packages lab test
	go test -p 1 -timeout 15m ./...

lint: $(LINT)
	@scripts/install-packages lint
	go vet ./...
	$(LINT) run ./...
	shellcheck .ci/run scripts/*

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

bench:
	@scripts/install-packages lab test
	go test -p 1 -run '^$$' -bench . ./...

bench-balance: build
	@scripts/install-packages lab
	bin/ucentral-lab bench balance --svg bin/balance.svg

soak:
	@scripts/install-packages lab test
	go test -count 1 -timeout 2h -v -run '^TestSoak$$' ./internal/e2e -args -kills 1000

fuzz:
	scripts/fuzz

clean:
	rm -rf bin dist
