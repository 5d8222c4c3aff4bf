# Only Go and make are needed. `make build VERSION=1.2.3` overrides the version that Go records.
GO ?= go
VERSION ?=

# The linter and apidiff are installed apart, so that their dependencies stay out of go.mod.
LINT_VERSION := v2.15.0
LINT := .tools/$(LINT_VERSION)/golangci-lint
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
APIDIFF := .tools/$(APIDIFF_VERSION)/apidiff

# The race detector needs cgo, which Go turns off where it finds no C compiler.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

# The profile that guides the compiler. It is not named default.pgo, which would slow every test's build.
PGO ?= cmd/tickd/tickd.pgo

.PHONY: pgo build run cluster test browser packages compat arm64 chaos bench lint lint-js lint-deploy dist clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -pgo=$(PGO) -ldflags "-X main.version=$(VERSION)" -o bin/ ./cmd/tickd

run: build
	bin/tickd run

# NATS, two feed nodes and two edges, on loopback.
cluster: build
	GO="$(GO)" deploy/cluster/run.sh

# Many tests mostly wait, so four packages run at once even on two cores. Those with RecordedTraffic in
# their name read megabytes of JSON, which the race detector would make several times slower.
RECORDED = $(sort $(dir $(shell grep -rl --include='*_test.go' '^func Test.*RecordedTraffic' .)))

test:
	GORACE=atexit_sleep_ms=0 $(GO) test -p 4 $(RACE) -skip RecordedTraffic ./...
	$(if $(TICKD_CAPTURES)$(TICKD_DIRECT),$(GO) test -run RecordedTraffic $(RECORDED))

# The dashboard in a real browser. It needs Node 20 or later.
CHROMIUM ?= chromium

browser: node_modules/.package-lock.json
	$(GO) test -v -count=1 -run InChromium ./internal/admin/dashboard -browser='$(CHROMIUM)'

# The Python and JavaScript packages, installed outside the checkout, in all of the clients' tests.
packages: node_modules/.package-lock.json
	project=$$(mktemp -d) && trap 'rm -rf "$$project"' EXIT && PYTHON='$(PYTHON)' test/clients/install.sh "$$project" && \
	$(GO) test -count=1 ./test/clients -installed="$$project"

# Today's tickd beside each release, which is built from git history.
compat: $(APIDIFF)
	$(GO) test -count=1 -parallel=4 ./test/compat -compat -apidiff="$(CURDIR)/$(APIDIFF)"

$(APIDIFF):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

# The Linux arm64 build at its main job, under an emulator. On an arm64 machine: `make arm64 EMULATOR=env`.
EMULATOR ?= qemu-aarch64

arm64:
	$(GO) test -count=1 -timeout 30m ./test/arm64 -emulator='$(EMULATOR)'

# The whole fault suite: `make chaos CHAOS_FOR=45s SEED=7`. Its long storm applies 100,000 faults for each 3m.
# A seed of 0 draws one. AGAINST is a commit or a binary to try in place of the working tree, and ONLY
# picks tests by name.
CHAOS_FOR ?= 3m
SEED ?= 0
AGAINST ?=
ONLY ?=

chaos:
	$(GO) test -v -count=1 -timeout=0 -run '$(ONLY)' ./test/chaos -chaos=$(CHAOS_FOR) -seed=$(SEED) -against='$(or $(realpath $(AGAINST)),$(AGAINST))'

lint: $(LINT)
	@unformatted=$$("$$($(GO) env GOROOT)/bin/gofmt" -l $(filter-out node_modules/,$(wildcard */))) || exit 1; \
	if [ -n "$$unformatted" ]; then echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; fi
	$(GO) vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# It needs Node 20 or later. With the packages in place, `make test` also runs the JavaScript tests.
lint-js: node_modules/.package-lock.json
	npm run --silent lint

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

# Archives and Debian packages: `make dist VERSION=1.2.3 TARGETS=linux/amd64`.
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

dist:
	GO="$(GO)" VERSION="$(VERSION)" deploy/dist.sh $(TARGETS)

# The Python client, the alert rules and the scripts. .ci/run installs the tools.
PYTHON ?= python3
PROMTOOL ?= promtool

lint-deploy:
	$(PYTHON) -m flake8 --max-line-length 120 clients/python test/e2e/testdata
	$(PYTHON) -m mypy --strict --cache-dir=.tools/mypy clients/python/tickd clients/python/strategy.py
	$(PROMTOOL) check rules --lint-fatal deploy/prometheus/alerts.yml
	$(PROMTOOL) test rules deploy/prometheus/alerts_test.yml
	shellcheck .ci/run test/clients/install.sh bench/run deploy/dist.sh deploy/cluster/run.sh deploy/debian/post* deploy/debian/pre*

clean:
	rm -rf bin dist .tools

# Linux, two CPUs or more, and npm for Bun. SERVERS=tickd,bun leaves out the peers that are slow to build.
# With TICKD_CAPTURES, it also times `tickd decode` beside tardis-dev.
COMMA := ,

bench: build
	bench/run $(BENCH)
	$(if $(TICKD_CAPTURES),SERVERS=tickd$(COMMA)tardis bench/run -runs 7 -decode "$(TICKD_CAPTURES)/binance/btcusdt-2024-08-08.jsonl.gz")
	$(GO) test -run '^$$' -bench 'RealTraffic|Symbols|IdleSubscriber|BookUpdate' -cpu 1 ./pipeline ./subscriber ./market
	$(GO) test -run '^$$' -bench Export ./test/e2e

# Renews the profile. It is worth doing when the hot path has changed.
pgo:
	rm -rf .tools/profiles && mkdir -p .tools/profiles
	CGO_ENABLED=0 $(GO) build -trimpath -tags profile -o .tools/profiles/ ./cmd/tickd
	TICKD_PROFILES="$(CURDIR)/.tools/profiles" SERVERS=tickd=$(CURDIR)/.tools/profiles/tickd,tickd-protobuf=$(CURDIR)/.tools/profiles/tickd \
		bench/run -scenarios pipe,flood,crowd -runs 1 -time 5s
	cd .tools/profiles && $(GO) tool pprof -proto tickd *.pprof > "$(CURDIR)/$(PGO)"
