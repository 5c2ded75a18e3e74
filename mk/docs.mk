# SPDX-License-Identifier: MIT
# The man pages, and the pages of docs/ that the code can give.

MAN := $(BUILD)/man
TABLE_LIST := $(BUILD)/table-list

.PHONY: docs man
man: $(MAN)/vivscope.1
test-programs: man

$(TABLE_LIST): $(patsubst %.c,$(BUILD)/obj/%.o,packaging/man/table-list.c $(filter-out cli/%,$(HOST_SOURCES)))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

$(MAN)/vivscope.1: $(VIVSCOPE) $(TABLE_LIST) $(wildcard docs/internals/vpdx.md packaging/man/*)
	packaging/man/make-pages $(VIVSCOPE) $(TABLE_LIST) $(MAN)

docs: $(VIVSCOPE) $(TABLE_LIST)
	packaging/man/make-reference $^ docs
