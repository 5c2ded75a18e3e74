# SPDX-License-Identifier: MIT
# The stand-in for Vivante's driver, and the program that works it.

GALCORE_BUILD := $(BUILD)/tests/galcore
GALCORE_STANDIN := $(GALCORE_BUILD)/libgalcore-standin.so
GALCORE_HEADERS := tests/galcore/standin.h tests/display/gpu.h tests/display/timing.h
GALCORE_CFLAGS = $(BASE_CFLAGS) $(CFLAGS) -Wno-unused-parameter -Wno-missing-field-initializers
GALCORE_LIBS := -L$(GALCORE_BUILD) -Wl,-rpath,'$$ORIGIN' -lgalcore-standin

$(GALCORE_STANDIN): $(addprefix tests/galcore/,client.c counters.c driver.c files.c node.c release.c silicon.c) \
		$(GALCORE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(GALCORE_CFLAGS) -shared -fPIC -Wl,-soname,$(@F) $(filter %.c,$^) -ldl -lpthread -o $@

$(GALCORE_BUILD)/galcore-tool: tests/galcore/tool.c $(GALCORE_STANDIN)
	$(CC) $(GALCORE_CFLAGS) $< $(GALCORE_LIBS) -lpthread -o $@

accuracy-programs: $(GALCORE_STANDIN) $(GALCORE_BUILD)/galcore-tool

$(GALCORE_BUILD)/libgalcore-draws.so: tests/galcore/draws.c $(GALCORE_STANDIN)
	$(CC) $(GALCORE_CFLAGS) -shared -fPIC $< $(GALCORE_LIBS) -o $@

test-programs: $(GALCORE_BUILD)/libgalcore-draws.so
