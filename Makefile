GO      ?= go
PREFIX  ?= /usr/local
VERSION ?= $(shell test -e .git && git describe --tags --always --dirty 2>/dev/null || echo dev)

PLATFORMS := linux/amd64 linux/arm64 windows/amd64 freebsd/amd64
KERNELS   ?= 5.10/amd64 6.1/amd64/sys_exit 6.1/amd64/fexit 6.12/amd64/sys_exit 6.12/amd64/fexit 7.2/amd64/sys_exit 7.2/amd64/fexit \
             6.1/arm64/sys_exit 6.12/arm64/fexit 7.2/arm64/sys_exit
RACED     ?= ./...
QUICK      = $(shell $(GO) list ./... | grep -Ev '/(e2e|bpf(/.*)?|exporters/timeline)$$')
BUILD      = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-X main.version=$(VERSION)'
# Those that need the tag, since `make test` runs the rest.
REAL_TESTS = $(shell grep -rl --include '*_test.go' '^//go:build.*real' . | xargs sed -n 's/^func \(Test[[:alnum:]]*\).*/\1/p' | paste -sd '|')
GENERATE   = BPF2GO_CC=clang-14 BPF2GO_STRIP=llvm-strip-14 $(GO) generate ./bpf

.PHONY: build install demo test test-quick test-real test-freebsd test-guest test-kubelet test-kernels soak race lint cross dist generate reference image manifest check-api check-generated bench clean help FORCE

build: bin/kinspan ## Build bin/kinspan (the default)

install: bin/kinspan ## Copy it to PREFIX/bin (/usr/local)
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/kinspan '$(DESTDIR)$(PREFIX)/bin/kinspan'

demo: bin/kinspan bin/demo-agent ## Trace a small bundled agent and diagnose its hang (root)
	$(call as-root,bin/kinspan run --hang-after 1s -- bin/demo-agent)

test: ## Run the tests; kernel tests skip without root, or fail if KINSPAN_REQUIRE_KERNEL=1
	$(GO) test -count=1 -timeout 20m ./...

test-quick: ## Run the tests that need no kernel, browser or large input, for the edit loop
	$(GO) test -short -p 4 $(QUICK)

test-real: ## Install Jaeger, OpenTofu and Nomad, and test against them (root)
	rigs=$$(e2e/scripts/rig helm kubectl kube-apiserver etcd jaeger promtool tofu nomad terraform-provider-null) && \
		KINSPAN_RIGS=$$rigs $(GO) test -count=1 -timeout 20m -tags real -run '^($(REAL_TESTS))$$' ./e2e ./exporters/timeline

test-freebsd: ## Run the live tests on a FreeBSD host (root); without GNU make, run the script
	e2e/scripts/test-freebsd

test-guest: ## Install the deb and the rpm under real systemd, in a QEMU guest (root, Debian 12)
	guest=$$(e2e/scripts/guest-image) && e2e/scripts/rig nfpm >/dev/null && \
		KINSPAN_GUEST=$$guest CGO_ENABLED=0 $(GO) test -trimpath -count=1 -timeout 1h -tags guest -v -run '^TestGuest' ./e2e

test-kubelet: ## Run the chart on a real kubelet and containerd, in a QEMU guest (root, Debian 12)
	e2e/scripts/test-kubelet

test-kernels: ## Run the end-to-end tests on Debian's kernels, in QEMU guests; KERNELS and RUN choose some (root, Debian 12)
	e2e/scripts/test-kernels $(KERNELS)

soak: ## Run Nomad jobs for 15 minutes, and check that every table returns to its size (root)
	rigs=$$(e2e/scripts/rig nomad) && KINSPAN_RIGS=$$rigs $(GO) test -count=1 -timeout 30m -tags real,soak -v -run '^TestSoak$$' ./e2e

race: ## Run the tests under the race detector; RACEFLAGS=-short takes a quarter of the scenes, and no large input
	CGO_ENABLED=1 $(GO) test -count=1 -race -timeout 20m $(RACEFLAGS) $(RACED)

lint: ## Refuse new public packages; run golangci-lint, tsc on the timeline's script, actionlint, and go vet for each platform
	.ci/check-packages
	rigs=$$(e2e/scripts/rig golangci-lint) && "$$rigs/bin/golangci-lint" run ./...
	rigs=$$(e2e/scripts/rig tsc) && "$$rigs/bin/tsc" --noEmit --checkJs --strict --target es2022 exporters/timeline/page/*.js
	rigs=$$(e2e/scripts/rig actionlint) && "$$rigs/bin/actionlint"
	for p in $(PLATFORMS); do \
		CGO_ENABLED=0 GOOS=$${p%/*} GOARCH=$${p#*/} $(GO) vet -trimpath -tags real,guest,soak ./... || exit; \
	done

cross: ## Build for each platform, into dist/
	for p in $(PLATFORMS); do \
		GOOS=$${p%/*} GOARCH=$${p#*/} $(BUILD) -o dist/$${p%/*}-$${p#*/}/ ./cmd/kinspan || exit; \
	done

image: ## Build the OCI image for amd64 and arm64, as dist/kinspan-image.tar
	$(MAKE) cross PLATFORMS='linux/amd64 linux/arm64'
	$(GO) run ./deploy/image -version '$(VERSION)' -o dist/kinspan-image.tar dist/linux-amd64/kinspan dist/linux-arm64/kinspan

manifest: ## Render deploy/kubernetes/kinspan.yaml from the Helm chart
	rigs=$$(e2e/scripts/rig helm) && HELM=$$rigs/bin/helm deploy/kubernetes/render >deploy/kubernetes/kinspan.yaml

dist: cross ## Build archives, debs and rpms, with checksums, into dist/release/
	deploy/package/build-release '$(VERSION)' $(PLATFORMS)

generate: ## Compile the BPF programs (clang-14, llvm-14, libbpf-dev)
	$(GENERATE)

reference: ## Write docs/reference from the code
	$(GO) test ./cmd/kinspan -run TestReference -update

check-api: ## Fail if the Go API of the last release is broken (apidiff)
	.ci/check-api

check-generated: ## Fail unless the committed BPF objects match their source
	.ci/check-generated env $(GENERATE)

bench: bin/kinspan bin/bench bin/storm bin/crowd ## Measure what docs/performance.md reports (root)
	$(call as-root,bin/bench $(BENCHFLAGS))
	$(GO) test -run '^$$' -bench Pipeline -cpu 1 -count 5 ./collector

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

bin/kinspan:    PACKAGE = ./cmd/kinspan
bin/demo-agent: PACKAGE = ./cmd/demo-agent
bin/bench:      PACKAGE = ./e2e/bench

# Go knows best what is stale. But sudo often lacks Go on its PATH, and then what the user built will do.
ifneq ($(shell command -v $(GO)),)
bin/kinspan bin/demo-agent bin/bench: FORCE
	$(BUILD) -o $@ $(PACKAGE)
else
bin/kinspan bin/demo-agent bin/bench:
	@echo "Go is not on PATH. Install it or, if this is sudo, run 'make $@' without sudo first." >&2; exit 1
endif

bin/storm: e2e/bench/storm/storm.c
bin/crowd: e2e/testdata/crowd.c
bin/storm bin/crowd:
	@mkdir -p bin
	$(CC) -O2 -Wall -o $@ $^

define as-root
@if [ "$$(id -u)" != 0 ]; then \
	printf 'Built. Tracing needs root, so run:\n\n    sudo %s\n\n' '$(strip $(1))' >&2; exit 1; \
fi
$(1)
endef
