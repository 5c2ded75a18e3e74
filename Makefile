# SPDX-License-Identifier: MIT
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wwrite-strings
BASE_CFLAGS := -std=gnu11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DVIVSCOPE_VERSION='"$(VERSION)"' $(WARNINGS)
HOST_PACKAGES := libxml-2.0 jansson libdw
HOST_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(HOST_PACKAGES)))
BOARD_LIBS := -lz -lm -ldl -lpthread
HOST_LIBS = $(shell $(PKG_CONFIG) --libs $(HOST_PACKAGES)) -lcsv -liberty $(BOARD_LIBS)
HOOK_CFLAGS := -fPIC -fvisibility=hidden
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

SOURCES := $(sort $(shell find vpd capture report cli -name '*.c'))
HOOK_SOURCES := $(filter capture/hook/%,$(SOURCES)) capture/galcore/device.c
# A file in a host/ folder is for the PC alone, and one in a board/ folder for the board.
outside = $(foreach file,$(filter-out capture/hook/%,$(SOURCES)),$(if $(findstring /$(1)/,$(file)),,$(file)))
HOST_SOURCES := $(call outside,board)
BOARD_SOURCES := $(call outside,host)

VIVSCOPE := $(BUILD)/bin/vivscope
HOOK := $(BUILD)/lib/vivscope/libvivscope-hook.so
BOARD_VIVSCOPE := $(BUILD)/board/vivscope
BOARD_HOOK := $(BUILD)/board/libvivscope-hook.so

.PHONY: all always board clean deps host-libraries test test-programs
all: $(VIVSCOPE) $(HOOK)
board: $(BOARD_VIVSCOPE) $(BOARD_HOOK)

# The board's objects stand apart, since CC is then a cross compiler.
$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	$(COMPILE)
$(BUILD)/board-obj/%.o: %.c $(BUILD)/board-obj/flags
	$(COMPILE)

define COMPILE
@mkdir -p $(@D)
$(CC) $(BASE_CFLAGS) $(if $(findstring /host/,$<),$(HOST_CFLAGS)) $(CPPFLAGS) $(CFLAGS) \
	$(if $(filter $(HOOK_SOURCES),$<),$(HOOK_CFLAGS)) $(BOARD_CFLAGS) \
	-MMD -MP -c $< -o $@
endef

$(BUILD)/board-obj/%.o: BOARD_CFLAGS := -ffunction-sections -fdata-sections
$(BOARD_HOOK): HOOK_LDFLAGS := -Wl,--gc-sections

# Objects are built again when the compiler or its flags change.
$(BUILD)/obj/flags $(BUILD)/board-obj/flags: export FLAGS := $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(VERSION)
$(BUILD)/obj/flags $(BUILD)/board-obj/flags: always
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

# One line, in place of an error from each file that includes a missing header.
$(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(HOOK_SOURCES),$(HOST_SOURCES))): | host-libraries
host-libraries:
	@$(PKG_CONFIG) --exists $(HOST_PACKAGES) || { echo "pkg-config does not find $(HOST_PACKAGES)." \
		"'make deps-build' installs or names what is missing." >&2; exit 2; }

$(VIVSCOPE): $(HOST_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

$(BOARD_VIVSCOPE): $(BOARD_SOURCES:%.c=$(BUILD)/board-obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections $^ $(BOARD_LIBS) -o $@

$(HOOK): $(HOOK_SOURCES:%.c=$(BUILD)/obj/%.o)
$(BOARD_HOOK): $(HOOK_SOURCES:%.c=$(BUILD)/board-obj/%.o)
$(HOOK) $(BOARD_HOOK):
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $(HOOK_LDFLAGS) $(filter %.o,$^) -ldl -lpthread -o $@

# Unit tests link everything but main(), built with the sanitizers.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test-*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test-%,$(wildcard tests/unit/*.c))
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/san/%.o,$(filter-out cli/main.c,$(HOST_SOURCES)) $(UNIT_SUPPORT))

$(BUILD)/san/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(HOST_CFLAGS) -O1 -g $(SANITIZE) -MMD -MP -c $< -o $@

# cmocka passes each test a state that few of them need.
$(BUILD)/san/tests/%.o: HOST_CFLAGS += -Wno-unused-parameter

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/san/%.o $(UNIT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(HOST_LIBS) -lcmocka -o $@

test-programs: all $(UNIT_TESTS)

# deps-GROUP installs a group of packages.txt. A target that builds with those
# packages depends on it, and builds through $(MAKE), so that they come first.
deps: deps-test
deps-test: ALSO_GROUPS := demo
deps-cross: ALSO_GROUPS := bundle
deps-build deps-demo deps-test deps-lint deps-board deps-bundle deps-cross deps-fuzz deps-bench deps-freeze deps-package:
	@scripts/install-deps build $(ALSO_GROUPS) $(@:deps-%=%)

JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
RUN_TESTS = BUILD=$(BUILD) python3 tests/run.py $(TESTS)

# TESTS="WORD..." runs only the tests whose names hold one of the words.
test: deps
	@$(MAKE) -s $(JOBS) test-programs
	@$(RUN_TESTS) --unit $(UNIT_TESTS)

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/obj $(BUILD)/board-obj $(BUILD)/san -name '*.d' 2>/dev/null)
