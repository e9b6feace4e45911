# Tools are installed under .tools, which git ignores.
CODEX_VERSION   := 0.177.3
OLDEST_VERSION  := 0.153.4
COMPAT_VERSIONS := $(OLDEST_VERSION) 0.160.1 0.169.0 $(CODEX_VERSION)
LINT_VERSION    := v2.15.0
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
MUTATOR_VERSION := v0.6.0

# The latest release. Programs that follow its manual must keep compiling.
RELEASE := 249a2c8

codex = $(CURDIR)/.tools/codex-$(1)/node_modules/.bin/codex
CODEX := $(call codex,$(CODEX_VERSION))
OLDEST := $(call codex,$(OLDEST_VERSION))
LINT  := $(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)/golangci-lint
APIDIFF := $(CURDIR)/.tools/apidiff-$(APIDIFF_VERSION)/apidiff
MUTATOR := $(CURDIR)/.tools/gremlins-$(MUTATOR_VERSION)/gremlins
SERVERS := $(CURDIR)/.tools/servers/bin
MODEL_SERVERS := $(CURDIR)/.tools/local-models
FUZZTIME ?= 2m

# The race detector makes compiling the PDF engine and coding images many times
# slower, so these dependencies are built without it.
# The linker may take wazero's copy of sync.Map's generic code for the whole program.
# Without intrinsics, the detector still sees that copy's atomic operations.
UNWATCHED := -gcflags='github.com/tetratelabs/wazero/...=-race=false -d=ssa/intrinsics/off' \
	$(foreach p,golang.org/x/image/... image/...,-gcflags=$(p)=-race=false)

# With this set, a test fails instead of skipping if its server is missing.
export TERRA_TEST_SERVERS := $(SERVERS)

# Tests spend much of their time waiting for processes, so several run on each core.
# They reach only loopback, so they get one certificate, whose key was thrown away.
# Reading the system's takes about a third of the time of each run of Codex.
TEST := TERRA_TEST_CODEX=$(CODEX) TERRA_TEST_OLDEST_CODEX=$(OLDEST) go test -count=1 -p 3 -parallel 4 \
	-exec 'env SSL_CERT_FILE=$(CURDIR)/.ci/unused-ca.pem SSL_CERT_DIR= NODE_EXTRA_CA_CERTS='
WITHOUT_BROWSER = $$(go list ./... | grep -v '/review$$')

.PHONY: servers chromium test race browser local-models lint api mutate bench soak compat fuzz

# "make lint" runs go vet.
test: $(CODEX) $(OLDEST) servers
	$(TEST) -vet=off -ldflags=-w -timeout 15m ./...
	cd integration && $(TEST) -vet=off -ldflags=-w -timeout 15m $(WITHOUT_BROWSER)

race: $(CODEX) $(OLDEST) servers
	$(TEST) -race $(UNWATCHED) -timeout 40m ./...
	cd integration && $(TEST) -race -timeout 40m $(WITHOUT_BROWSER)

browser: $(CODEX) chromium
	cd integration && TERRA_TEST_CHROMIUM=chromium $(TEST) ./review

local-models: $(MODEL_SERVERS)/ollama $(MODEL_SERVERS)/llama.cpp
	cd integration && TERRA_TEST_MODEL_SERVERS=$(MODEL_SERVERS) $(TEST) ./providers -run 'Ollama|LlamaCpp'

lint: $(LINT)
	go build ./...
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...
	$(LINT) run ./...
	GOOS=windows $(LINT) run ./internal/codex/process/
	cd integration && go vet ./... && $(LINT) run ./...

api: $(APIDIFF) .tools/api-$(RELEASE)
	$(APIDIFF) -m -incompatible .tools/api-$(RELEASE) $$(go list -m) > .tools/api-changes
	.ci/check-api $(RELEASE) .tools/api-changes

.tools/api-$(RELEASE): | $(APIDIFF)
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && git archive $(RELEASE) | tar -x -C "$$dir" && \
	cd "$$dir" && $(APIDIFF) -m -w $(CURDIR)/$@ $$(go list -m)

# Each package is judged by its own tests alone. The ledger's stores and their suite are left out.
# The tests are built first, because a mutant's time limit is a multiple of the first run's time.
MUTATED ?= stages pipeline ledger
mutate: $(MUTATOR) servers
	@export GOFLAGS='-short -count=1 -vet=off -ldflags=-s'; status=0; for dir in $(MUTATED); do \
		go test -cover -run '^$$' ./$$dir/... >/dev/null && \
		$(MUTATOR) unleash --timeout-coefficient 10 --threshold-efficacy 85 --output-statuses lt \
			--exclude-files '^(internal|sqlite|postgres)/' ./$$dir || status=1; \
	done; exit $$status

bench: $(CODEX) servers
	TERRA_TEST_CODEX=$(CODEX) go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./internal/systemtest/stress
	TERRA_TEST_CODEX=$(CODEX) go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./ledger/internal/storetest
	TERRA_TEST_CODEX=$(CODEX) go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./internal/systemtest/agent
	cd integration && go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./providers
	cd integration && go test -run '^$$' -bench . -benchtime 200x -timeout 30m ./review
	go test -run '^$$' -bench . -benchtime 3x ./document ./document/internal/pdf ./evidence ./internal/picture
	TERRA_TEST_CODEX=$(CODEX) go test -run '^$$' -bench . -benchtime 1x -timeout 60m ./cmd/terra

soak: $(CODEX) $(OLDEST) servers
	TERRA_SOAK_AGENT=1 TERRA_TEST_CODEX=$(CODEX) TERRA_TEST_OLDEST_CODEX=$(OLDEST) go test -run 'AtAnyMoment|TwoHomes|Upgrade' -count=1 -timeout 60m -v ./internal/systemtest/agent
	TERRA_SOAK_BOOKS=1 TERRA_TEST_CODEX=$(CODEX) go test -run 'Processes' -count=1 -timeout 60m -v ./ledger/internal/storetest
	TERRA_SOAK_RUNS=10000 go test -run '^TestSoak$$' -count=1 -timeout 60m -v ./internal/systemtest/stress
	TERRA_SOAK_RUNS=1 TERRA_TEST_CODEX=$(CODEX) go test -run '^TestSoak' -count=1 -timeout 60m ./internal/systemtest/lockdown

compat: $(foreach v,$(COMPAT_VERSIONS),$(call codex,$(v)))
	@status=0; for v in $(COMPAT_VERSIONS); do \
		echo "Codex $$v"; \
		TERRA_TEST_CODEX=$(call codex,$$v) go test -count=1 -parallel 4 -timeout 30m -skip '/fake|//fake' . ./internal/systemtest/... ./internal/codex/process ./fakeserver ./internal/codex/dialect || status=1; \
	done; exit $$status

fuzz:
	@set -e; for target in $$(git grep -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's/func //'); do \
		echo "$$target"; \
		(cd "$$(dirname "$$target")" && go test -run '^$$' -fuzz "^$${target#*:}$$" -fuzztime $(FUZZTIME)); \
	done

APT := apt-get update && apt-get install -y --no-install-recommends

# Installs PostgreSQL and Redis if they are missing: from conda-forge, or else from Debian.
# Only Debian has PgBouncer.
servers:
	@PATH="$$PATH:$(SERVERS):$$(printf %s: /usr/lib/postgresql/*/bin)/bin"; missing=; \
	command -v postgres >/dev/null || missing=postgresql; \
	command -v redis-server >/dev/null || missing="$$missing redis-server"; \
	[ -z "$$missing" ] || \
	{ command -v micromamba >/dev/null && micromamba create -q -y -p $(dir $(SERVERS)) -c conda-forge postgresql redis-server; } || \
	{ $(APT) $$missing; } || \
	{ echo "The tests need these installed: $$missing" >&2; exit 1; }
	@PATH="$$PATH:/usr/sbin"; command -v pgbouncer >/dev/null || { $(APT) pgbouncer; } || \
	echo "PgBouncer is missing, so its test will be skipped." >&2

chromium:
	@command -v chromium >/dev/null || { $(APT) chromium fonts-liberation; }

# Each has an environment of its own, because their libraries have the same names.
$(MODEL_SERVERS)/%:
	micromamba create -q -y -p $@ -c conda-forge '$*=*=cpu*'

$(call codex,%):
	npm install --prefix .tools/codex-$* --no-audit --no-fund --no-package-lock @openai/codex@$*

$(LINT):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(APIDIFF):
	GOBIN=$(dir $@) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

$(MUTATOR):
	GOBIN=$(dir $@) go install github.com/go-gremlins/gremlins/cmd/gremlins@$(MUTATOR_VERSION)
