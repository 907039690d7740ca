# One set of build flags everywhere: any other would compile Kubernetes again.
export CGO_ENABLED := 0
export AKSLE_BINARY := $(CURDIR)/bin/aksle
export AKSLE_SHARED ?= $(abspath ../shared)
export AKSLE_TOOLS ?= $(HOME)/.cache/aksle/tools
export PATH := $(AKSLE_TOOLS)/main/bin:$(PATH)

# Suites that start clusters run one package at a time, and never from the test cache.
TEST := go test -count=1 -p 1 -timeout 30m

.PHONY: build demo test test-race test-clients test-nodes conformance lint generate

build:
	go build -o bin/aksle ./cmd/aksle

demo: build
	bin/aksle serve --demo

test: build
	$(TEST) ./...

# Needs a C compiler. These packages link none of Kubernetes' commands.
test-race:
	CGO_ENABLED=1 go test -race ./internal/arm ./internal/pki ./internal/process ./internal/store ./internal/schema \
		./internal/resource ./internal/identity ./internal/reconcile ./internal/api ./internal/tunnel

test-clients: build
	.ci/install clients
	$(TEST) -tags clients ./test/clients

# Needs Linux and root. With BENCH=. it runs the benchmark instead.
test-nodes: build
	.ci/install nodes
	AKSLE_STOCK_KUBELET=$(AKSLE_TOOLS)/kubelet/bin/kubelet $(TEST) -tags nodes ./test/nodes $(if $(BENCH),-run '^$$' -bench '$(BENCH)' -benchtime 5x)

conformance: build
	$(TEST) -tags conformance -v ./test/conformance

lint:
	.ci/install lint
	go vet -tags clients,conformance,nodes ./...
	golangci-lint run
	$(AKSLE_TOOLS)/console/node_modules/.bin/tsc --project internal/console

generate:
	go run ./internal/schema/gen $(AKSLE_SHARED)/azure/specs internal/schema/tables
	go run ./internal/docgen docs
