# SPDX-License-Identifier: MIT
# Programs that show their pictures with no EGL.

# Read before the file that names it.
GUEST := $(BUILD)/virtual-board

$(GUEST)/bin/libswap-faults.so: tests/recorder/swap-faults.c
	$(GUEST_CC) -g -shared -fPIC $< -o $@

guest-programs: $(GUEST)/bin/libswap-faults.so

FLIP_PRELOADS := $(addprefix $(BUILD)/tests/recorder/,libswap-faults.so libfake-card.so)

$(FLIP_PRELOADS): $(BUILD)/tests/recorder/lib%.so: tests/recorder/%.c
	@mkdir -p $(@D)
	$(CC) $(DISPLAY_CFLAGS) -g -shared -fPIC $< -ldl -lpthread -o $@

$(BUILD)/tests/recorder/static-panner: tests/recorder/panner.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -O2 -static $< -lpthread -o $@

test-programs: $(FLIP_PRELOADS) $(BUILD)/tests/recorder/static-panner
