# SPDX-License-Identifier: MIT
# make lint and make format take FILES="a.c b.h"; the default is every file.

STRICT := -Werror -Wconversion -Wcast-qual
# Other parts add the include folders that their test programs need, and the
# generated headers in them as prerequisites of lint-headers.
LINT_CFLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdrm 2>/dev/null))

FILES ?= $(patsubst ./%,%,$(shell find . \( -name '.git' -o -name 'build*' \) -type d -prune -o -type f -print))
C_FILES = $(filter %.c %.h %.cpp,$(FILES))
TIDY_FILES = $(filter %.c,$(FILES))
PRODUCT_FILES = $(filter $(SOURCES),$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
SHELL_FILES = $(shell awk 'FNR == 1 && /^\#!.*(ba|\/)sh$$/ || FILENAME ~ /\.bash$$/ { print FILENAME } { nextfile }' \
	/dev/null $(FILES))

# A check that passes leaves a stamp, which stands until the file or a header of it changes.
LINT := $(BUILD)/lint
LINT_STAMPS = $(PRODUCT_FILES:%=$(LINT)/%.warnings) $(PRODUCT_FILES:%=$(LINT)/%.cppcheck) \
	$(TIDY_FILES:%=$(LINT)/%.tidy)
TIDY_CFLAGS = $(BASE_CFLAGS) $(HOST_CFLAGS) $(LINT_CFLAGS)
# The analyser spends most of its default budget, 225000, on loops that it never finishes.
TIDY_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=30000
CPPCHECK_FLAGS := --quiet --error-exitcode=1 --inline-suppr --std=c11 --library=gnu \
	--enable=warning,portability,performance \
	-I. -D__GNUC__ -D__x86_64__ '-D__has_attribute(x)=0' '-DVIVSCOPE_VERSION="0"'

.PHONY: format lint lint-headers lint-format lint-layers lint-scripts

format:
	clang-format -i $(C_FILES)

lint: deps-lint deps
	@$(MAKE) -s -k $(JOBS) --output-sync lint-format lint-layers lint-scripts $(LINT_STAMPS)

lint-format:
	$(if $(C_FILES),clang-format --dry-run -Werror --ferror-limit=1 $(C_FILES))

lint-layers:
	scripts/check-includes $(C_FILES)

lint-scripts:
	$(if $(SHELL_FILES),shellcheck -x $(SHELL_FILES))
	$(if $(PYTHON_FILES),pyflakes3 $(PYTHON_FILES))

# With -O2, since gcc finds overflows and unset variables while it optimises.
$(LINT)/%.warnings: % mk/lint.mk
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(HOST_CFLAGS) $(STRICT) -O2 -S -o /dev/null \
		-MMD -MP -MT '$@ $(LINT)/$*.cppcheck' -MF $@.d $<
	@touch $@

$(LINT)/%.cppcheck: % mk/lint.mk
	@mkdir -p $(@D)
	cppcheck $(CPPCHECK_FLAGS) $<
	@touch $@

$(LINT)/%.tidy: % mk/lint.mk $(wildcard .clang-tidy tests/*/.clang-tidy) | lint-headers
	@mkdir -p $(@D)
	$(CC) $(TIDY_CFLAGS) -MM -MP -MT $@ -MF $@.d $<
	clang-tidy --quiet $< -- $(TIDY_CFLAGS) $(TIDY_BUDGET) -fno-caret-diagnostics
	@touch $@

# Callbacks and stand-ins take parameters that they do not need.
$(LINT)/tests/%.tidy: LINT_CFLAGS += -Wno-unused-parameter -Wno-missing-field-initializers

-include $(shell find $(LINT) -name '*.d' 2>/dev/null)
