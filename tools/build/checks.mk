# Tests and linters.
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
RUFF ?= ruff
MYPY ?= mypy
PYTEST ?= pytest

UNIT_PROGRAMS := $(patsubst %.c,$(COMMON)/%,$(wildcard tests/unit/*/test_*.c))
CHECK_LIBS = $(shell pkg-config --libs check)

HARNESSES := merged_log rank_logs mpe_files
FUZZ_OBJECTS := $(patsubst %,$(COMMON)/tests/fuzz/%.o,$(HARNESSES) harness seeds mpe_seeds)

# An archive, so that each program takes only what it calls.
UNIT_SUPPORT := $(COMMON)/tests/support.a
$(UNIT_SUPPORT): $(call common_objects,tests/unit/ src/api/slog) $(FUZZ_OBJECTS) $(MEMBERS)
	$(archive)

$(UNIT_PROGRAMS): %: %.o $(UNIT_SUPPORT) $(INTERNAL)
	$(call link_program,$(CC)) $(TOOL_LIBS) $(CHECK_LIBS)

TEST_ENVIRONMENT = MPELOG_TOOL='$(abspath $(TOOL))' MPELOG_PREFIX='$(abspath $(STAGE))' \
    MPELOG_UNIT_DIRECTORY='$(abspath $(COMMON))/tests/unit' MPICC='$(MPICC)' \
    MPELOG_PROGRAM_CACHE='$(abspath $(MPI_BUILD))/programs' \
    MPELOG_FIXTURES='$(abspath tests/fixtures)' PYTHONDONTWRITEBYTECODE=1
RUN_TESTS = $(TEST_ENVIRONMENT) $(PYTEST) $(if $(T),-k $(call quoted,$(subst ., and ,$(T))))
ON_ALL_CORES := $(if $(T),,--numprocesses=auto)

.PHONY: test test-without-mpi test-unit test-tool test-mpi
# MPI jobs run one at a time, as their ranks need the cores.
test: $(UNIT_PROGRAMS) stage
ifdef T
	@$(RUN_TESTS) tests
else
	@$(RUN_TESTS) $(ON_ALL_CORES) tests/unit tests/tool; status=$$?; $(RUN_TESTS) tests/mpi && exit $$status
endif
test-without-mpi: $(UNIT_PROGRAMS) $(TOOL)
	@$(RUN_TESTS) $(ON_ALL_CORES) tests/unit tests/tool
test-unit: $(UNIT_PROGRAMS)
	@$(RUN_TESTS) $(ON_ALL_CORES) tests/unit
test-tool: $(TOOL)
	@$(RUN_TESTS) $(ON_ALL_CORES) tests/tool
test-mpi: stage
	@$(RUN_TESTS) tests/mpi

.PHONY: score
score: stage
	@$(TEST_ENVIRONMENT) PYTHONPATH=tests/mpi $(PYTHON) -m planted $(OPTIONS)

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_BUILD = $(abspath $(BUILD))/fuzz
FUZZ_PARTS := $(FUZZ_OBJECTS) $(COMMON)/tests/unit/synthetic_run.o $(INTERNAL)

$(COMMON)/fuzz_%: tests/fuzz/entry.c $(FUZZ_PARTS)
	$(call step,LINK) $(CC) $(SOURCE_FLAGS) -DFUZZ_HARNESS=$(@F) $(LINK_FLAGS) -fsanitize=fuzzer \
	    $^ $(TOOL_LIBS) -o $@

$(COMMON)/write_seeds: $(COMMON)/tests/fuzz/write_seeds.o $(FUZZ_PARTS)
	$(call step,LINK) $(CC) $(LINK_FLAGS) $^ $(TOOL_LIBS) -o $@

.PHONY: fuzz run-fuzzers
# clang's pointer check would stop at `items + count` of each empty array, which is NULL + 0.
fuzz:
	+@$(MAKE) run-fuzzers BUILD='$(FUZZ_BUILD)' CC='$(FUZZ_CC)' SANITIZE=address,undefined \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow -Wno-pass-failed'
run-fuzzers: $(COMMON)/write_seeds $(HARNESSES:%=$(COMMON)/fuzz_%)
	@sh tests/fuzz/run.sh '$(abspath $(COMMON))' '$(abspath $(BUILD))' $(FUZZ_SECONDS) \
	    $(or $(T),$(HARNESSES))

files_named = $(sort $(shell find include src tests tools wrappers -name node_modules -prune \
    -o -name '$(1)' -print))
# mpe_logf.h is Fortran.
FORMATTED_FILES = $(filter-out %/mpe_logf.h,$(call files_named,*.[ch])) $(call files_named,*.cpp)
# Named as system headers, so that MPI's own macros and declarations are not held against us.
MPI_INCLUDES = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))

.PHONY: lint lint-format lint-includes lint-tidy lint-python lint-types format
lint: lint-format lint-includes lint-tidy lint-python lint-types lint-js lint-js-types

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(FORMATTED_FILES)

lint-includes:
	@$(PYTHON) -B tools/build/check_includes.py

lint-tidy:
	@printf '%s\n' $(or $(FILES),$(call files_named,*.c)) | xargs -P "$$(nproc)" -I FILE \
	    $(CLANG_TIDY) --quiet FILE -- $(SOURCE_FLAGS) $(MPI_SOURCE_FLAGS) $(MPI_INCLUDES) \
	    -Iinclude/mpelog -fno-caret-diagnostics \
	    $(if $(TIDY_STEPS),-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS))

lint-python:
	@$(RUFF) check --quiet --no-cache .
	@$(RUFF) format --quiet --no-cache --diff .

lint-types:
	@$(MYPY) --strict --no-error-summary --cache-dir='$(BUILD)/mypy' $(wildcard wrappers/*/*.py tools/*/*.py)

format: format-js
	$(CLANG_FORMAT) -i $(FORMATTED_FILES)
	$(RUFF) format --no-cache .
