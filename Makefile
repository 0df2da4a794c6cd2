VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LINT := bin/golangci-lint
LINT_VERSION := v2.15.0
LAB_JOBS := lab $(if $(SONIC_DIR),sonic)

export CGO_ENABLED := 0
# gRPC's trace pages call methods by name, which makes the linker keep them all: a third of the binary, and of its resident size.
export GOFLAGS += -tags=grpcnotrace

.PHONY: build fabric deb image kind test-deb test-systemd test-docker test-sonic test-gateway demo lab test lint bench bench-balance bench-collective soak fuzz clean

build:
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ ./cmd/...

# The operator's program, for the machines that operators have.
fabric:
	for os in linux darwin; do for arch in amd64 arm64; do \
	  GOOS=$$os GOARCH=$$arch go build -ldflags '-s -w -X main.version=$(VERSION)' -o dist/ucentral-fabric-$$os-$$arch ./cmd/ucentral-fabric || exit; \
	done; done

deb:
	packaging/deb/build $(VERSION) dist amd64 arm64

image:
	@scripts/install-packages image
	packaging/lab/build $(VERSION)

kind: image
	kind get clusters | grep -qx ucentral || kind create cluster --name ucentral
	kind load docker-image --name ucentral ucentral-lab:local
	kubectl --context kind-ucentral replace --force -f packaging/lab/kubernetes.yaml
	kubectl --context kind-ucentral wait --for=condition=Ready --timeout=5m pod/ucentral-lab

demo: build
	@scripts/install-packages $(LAB_JOBS)
	bin/ucentral-lab demo

lab: build
	@scripts/install-packages $(LAB_JOBS)
	bin/ucentral-lab demo --keep

# A cold build is half of CI's work. Less collecting of garbage and no debugging information make it cheaper.
test lint: export GOGC := 300
test lint: export GOFLAGS += -gcflags=all=-dwarf=false

# The lab's tests run apart, and without the race detector: their BFD sessions flap when every core is taken. Lint runs vet.
LAB_TESTS := ./cmd/ucentral-lab ./internal/e2e
UNITS := go list -f '{{.ImportPath}} {{join .Imports " "}}' ./... | grep -vE '^\S+/(cmd/ucentral-lab|internal/e2e) '
# A package that takes no context only computes. The race detector would only slow its tests down.
CONCURRENT := ' context( |$$)'
RACE = CGO_ENABLED=1 GOFLAGS='$(GOFLAGS) -race' GORACE='halt_on_error=1 atexit_sleep_ms=0'
test:
	@scripts/install-packages lab test
	go test -vet=off $$($(UNITS) | grep -vE $(CONCURRENT) | cut -d ' ' -f 1)
	$(RACE) go test -vet=off -timeout 15m $$($(UNITS) | grep -E $(CONCURRENT) | cut -d ' ' -f 1)
	$(RACE) go test -vet=off -parallel 4 -run '^Test(FeatureExamples|PinsFollow|StateAndCapabilities)' ./internal/e2e
	go test -vet=off -p 1 -parallel 4 -timeout 25m $(LAB_TESTS)

test-deb: deb
	@scripts/install-packages deb
	lintian --fail-on error dist/*.deb

# These four need root.
test-systemd:
	@scripts/install-packages test image systemd
	go test -count 1 -timeout 30m -v -tags grpcnotrace,system -run '^TestSystemd' ./internal/systemtest

test-docker: image
	@scripts/install-packages lab
	go test -count 1 -timeout 30m -v -tags grpcnotrace,system -run '^TestDocker' ./internal/systemtest

test-sonic:
	@scripts/install-packages lab test sonic
	go test -count 1 -timeout 2h -parallel 6 -v -tags grpcnotrace,sonic -run '^TestSONiC' ./internal/e2e

test-gateway:
	@scripts/install-packages lab test
	go test -count 1 -timeout 60m -parallel 8 -v -tags grpcnotrace,gateway -run '^TestGateway' ./internal/e2e

SCRIPTS = $(shell grep -rlE '^$(HASH)!.*\b(ba)?sh$$' .ci scripts packaging internal/systemtest internal/lab internal/fabric)
PYTHON = packaging/sonic/*.py agent/internal/remote/*.py internal/hwsku/*.py
ALL_TAGS := grpcnotrace,system,sonic,gateway
HASH := \#

lint: $(LINT)
	@scripts/install-packages lint
	go vet -tags $(ALL_TAGS) ./...
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/ucentral-fabric
	$(LINT) run --build-tags $(ALL_TAGS) ./...
	shellcheck $(SCRIPTS)
	/usr/bin/flake8 --max-line-length 140 $(PYTHON)
	/usr/bin/mypy --strict --ignore-missing-imports --cache-dir bin/mypy $(PYTHON)

$(LINT):
	GOBIN=$(CURDIR)/bin go install -ldflags '-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# Given SONIC_EXPORTER, the binary of vinted/sonic-exporter, it also compares the CPU of the two.
bench:
	@scripts/install-packages lab test
	go test -p 1 -run '^$$' -bench . ./...

bench-balance: build
	@scripts/install-packages lab
	bin/ucentral-lab bench balance --svg bin/balance.svg

bench-collective: build
	@scripts/install-packages lab
	bin/ucentral-lab bench collective --repeats 3 --svg docs/collectives.svg

soak:
	@scripts/install-packages lab test
	GOGC=800 go test -count 1 -timeout 2h -run '^TestSimulation$$' ./agent/internal/writer -args -schedules 100000
	go test -count 1 -parallel 4 -timeout 2h -v -run '^Test(Soak|Hostile)' ./internal/e2e -args -kills 1000 -pushes 10000

fuzz:
	scripts/fuzz

clean:
	rm -rf bin dist
