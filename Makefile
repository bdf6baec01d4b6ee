# Everyday commands. Each installs the Debian packages that it lacks, then calls CMake, which packagers can call directly.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# Set to `true` where the dependencies come from somewhere else.
INSTALL_PACKAGES ?= scripts/install-packages
PEERS ?= build-peers
BENCH_FLAGS ?= --only pair,group,types,windows,threads,lanes,crowded,tcp-pair,tcp-group,start-2,start-32

BENCHED = "weft=$(BUILD)" "mpich-ucx=$(PEERS)/mpich" "openmpi=$(PEERS)/openmpi" "mvapich=$(PEERS)/mvapich"
CONFIGURE = cmake -S . -B "$(BUILD)" -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
COMPILE = cmake --build "$(BUILD)" --parallel $(JOBS)

.PHONY: all with-tests demo test test-cluster test-gpu test-rdma test-rdma-short test-sanitizers install package lint format bench bench-gpu clean
.NOTPARALLEL:

all:
	@$(INSTALL_PACKAGES) build
	$(CONFIGURE) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DWEFT_BUILD_TESTS=OFF)
	$(COMPILE) --target src/all tools/all

with-tests:
	@$(INSTALL_PACKAGES) build test
	$(CONFIGURE) -DWEFT_BUILD_TESTS=ON
	$(COMPILE)

demo: all
	$(COMPILE) --target halo
	"$(BUILD)/bin/mpiexec" -n 4 "$(BUILD)/examples/halo"

# Many tests spend their time asleep.
test: with-tests
	@ctest --test-dir "$(BUILD)" --parallel $$((2 * $(JOBS))) --output-on-failure --no-label-summary

# Each sanitizer has a build of its own.
test-sanitizers:
	@$(INSTALL_PACKAGES) build test
	tests/sanitizers/run address,undefined "$(BUILD)-address" $(JOBS)
	tests/sanitizers/run thread "$(BUILD)-thread" $(JOBS)

# Needs root, to make hosts out of namespaces.
test-cluster: with-tests
	bench/install-peers "$(PEERS)"
	tests/cluster/run "$(BUILD)" "$(PEERS)"

# In an emulated machine, which needs no root. The second libfabric is the one that comes with conda-forge's MPICH.
test-rdma: with-tests
	@$(INSTALL_PACKAGES) vm
	tests/rdma/run "$(BUILD)"
	bench/install-peers "$(PEERS)"
	WEFT_LIBFABRIC="$(PEERS)/mpich/lib/libfabric.so.1" tests/rdma/run "$(BUILD)"

test-rdma-short: with-tests
	@$(INSTALL_PACKAGES) vm
	tests/rdma/run "$(BUILD)" short

# These two build only if they must, so that they also serve a machine that has neither a compiler nor a network.
test-gpu bench-gpu: $(if $(shell test -e "$(BUILD)/tests/bin/gpu_bench" && echo built),,with-tests)
	tests/mpi/gpu/run "$(BUILD)" $(@:-gpu=)

# The prefix travels in the environment, where no character of it means anything to the shell.
install: export INSTALL_PREFIX = $(patsubst ~/%,$(HOME)/%,$(PREFIX))
install: all
	cmake --install "$(BUILD)" --prefix "$$INSTALL_PREFIX"

package: all
	@$(INSTALL_PACKAGES) package
	cpack --config "$(BUILD)/CPackConfig.cmake" -B "$(BUILD)/packages"
	packaging/make-tarball "$(BUILD)-portable" "$(BUILD)/packages"

lint: with-tests
	@$(INSTALL_PACKAGES) lint
	scripts/lint "$(BUILD)" $(JOBS)

format: all
	@$(INSTALL_PACKAGES) lint
	scripts/list-sources c | xargs -d '\n' clang-format -i
	"$(BUILD)/bin/weft" settings --markdown >docs/settings.md
	python3 -B api/generator/conformance.py >docs/conformance.md
	scripts/write-manual-pages "$(BUILD)" docs/man
	scripts/list-abi "$(BUILD)" --add-to api/released

bench: all
	@$(INSTALL_PACKAGES) bench
	bench/install-peers "$(PEERS)" applications
	$(CC) -O2 bench/limits.c -o "$(BUILD)/limits"
	"$(BUILD)/limits"
	bench/applications "$(BUILD)" "$(PEERS)"
	bench/patterns $(BENCHED) "mpich-ofi=$(PEERS)/mpich"
	bench/compare $(BENCHED) "mpich-ofi=$(PEERS)/mpich" $(BENCH_FLAGS)
	bench/compare $(BENCHED) --only memory
	bench/compare $(BENCHED) --only files --limit 75
	bench/sweep $(BENCHED) --plots docs
	"$(BUILD)/bin/upcxx" -O bench/pgas_latency.cpp -o "$(BUILD)/pgas_latency"
	"$(BUILD)/bin/upcxx-run" -n 2 "$(BUILD)/pgas_latency"
	"$(BUILD)/bin/mpicc" -O2 bench/call_cost.c -o "$(BUILD)/call_cost"
	"$(BUILD)/bin/mpiexec" -n 1 "$(BUILD)/call_cost"
	"$(BUILD)/bin/mpiexec" -n 1 --profile "$(BUILD)/call_cost.html" "$(BUILD)/call_cost"
	bench/scaling "$(BUILD)"
	for ranks in 8 80; do "$(BUILD)/bin/mpiexec" -n $$ranks "$(BUILD)/scaling" || exit; done

clean:
	rm -rf "$(BUILD)"
