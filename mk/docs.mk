# SPDX-License-Identifier: MIT
# The tables of the docs that the code can give.

$(BUILD)/figure-list: $(patsubst %.c,$(BUILD)/obj/%.o,packaging/man/figure-list.c $(filter-out cli/%,$(HOST_SOURCES)))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

test-programs: $(BUILD)/figure-list

.PHONY: docs
docs: $(BUILD)/figure-list
	sed -i '/^|/d' docs/figure-table.md
	$< >>docs/figure-table.md
