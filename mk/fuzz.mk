# SPDX-License-Identifier: MIT
# Each tests/fuzz/fuzz-NAME.c is a libFuzzer target, under ASan and UBSan. The
# files in fixtures/fuzz/NAME/ are its seeds and its past findings.

FUZZ_CC ?= clang
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ ?= $(patsubst tests/fuzz/fuzz-%.c,%,$(wildcard tests/fuzz/fuzz-*.c))
FUZZ_SECONDS ?= 600
FUZZ_CI_RUNS ?= 10000
FUZZ_PROGRAMS = $(FUZZ:%=$(FUZZ_BUILD)/fuzz-%)
# Not an archive: the formats register themselves, and nothing refers to them.
FUZZ_OBJECTS := $(patsubst %.c,$(FUZZ_BUILD)/obj/%.o,$(filter-out cli/%,$(HOST_SOURCES)) tests/fuzz/support.c)

$(FUZZ_BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(BASE_CFLAGS) $(HOST_CFLAGS) -O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(FUZZ_PROGRAMS): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/obj/tests/fuzz/%.o $(FUZZ_OBJECTS)
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $^ $(HOST_LIBS) -o $@

.PHONY: fuzz fuzz-ci fuzz-programs
fuzz-programs: $(FUZZ_PROGRAMS)

# FUZZ="NAME..." picks targets.
fuzz: deps-fuzz
	@$(MAKE) -s $(JOBS) fuzz-programs
	@python3 tests/fuzz/run.py --seconds $(FUZZ_SECONDS) $(FUZZ_PROGRAMS)

fuzz-ci: deps-fuzz
	@$(MAKE) -s $(JOBS) fuzz-programs
	@python3 tests/fuzz/run.py --runs $(FUZZ_CI_RUNS) $(FUZZ_PROGRAMS)

-include $(shell find $(FUZZ_BUILD)/obj -name '*.d' 2>/dev/null)
