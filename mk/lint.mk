# SPDX-License-Identifier: MIT
# make lint and make format take FILES="a.c b.h"; the default is every file.

STRICT := -Werror -Wconversion -Wcast-qual
# Other parts add the include folders that their test programs need, and the
# generated headers in them as prerequisites of lint-headers.
LINT_CFLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdrm 2>/dev/null))

FILES ?= $(patsubst ./%,%,$(shell find . \( -name '.git' -o -name 'build*' \) -type d -prune -o -type f -print))
C_FILES = $(filter %.c %.h,$(FILES))
TIDY_FILES = $(filter %.c,$(FILES))
PRODUCT_FILES = $(filter $(SOURCES),$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
SHELL_FILES = $(shell awk 'FNR == 1 && /^\#!.*(ba|\/)sh$$/ { print FILENAME } { nextfile }' /dev/null $(FILES))

# $(call for_files,FILES,COMMAND) runs the command on each, a few at a time.
for_files = printf '%s\n' $(1) | xargs -r -P $(shell nproc) -I {} $(2)

LINTERS := lint-format lint-warnings lint-tidy lint-cppcheck lint-scripts
.PHONY: format lint lint-headers $(LINTERS)

format:
	clang-format -i $(C_FILES)

lint: deps-lint deps
	@$(MAKE) -s -k $(LINTERS)

lint-format:
	$(if $(C_FILES),clang-format --dry-run -Werror $(C_FILES))

lint-warnings:
	$(call for_files,$(PRODUCT_FILES),$(CC) $(BASE_CFLAGS) $(HOST_CFLAGS) $(STRICT) -O2 -S -o /dev/null {})

lint-tidy: lint-headers
	$(call for_files,$(TIDY_FILES),clang-tidy --quiet {} -- $(BASE_CFLAGS) $(HOST_CFLAGS) $(LINT_CFLAGS) -fno-caret-diagnostics)

lint-cppcheck:
	$(if $(PRODUCT_FILES),cppcheck --quiet --error-exitcode=1 --inline-suppr --std=c11 \
		--enable=warning$(comma)portability$(comma)performance --library=gnu -j $(shell nproc) \
		-I. -D__GNUC__ -D__x86_64__ '-D__has_attribute(x)=0' '-DVIVSCOPE_VERSION="0"' $(PRODUCT_FILES))
comma := ,

lint-scripts:
	$(if $(SHELL_FILES),shellcheck -x $(SHELL_FILES))
	$(if $(PYTHON_FILES),pyflakes3 $(PYTHON_FILES))
