# SPDX-License-Identifier: MIT
# Programs that run before the recorder does: see docs/reference/recording.md.

# Read before the file that names it.
GUEST := $(BUILD)/virtual-board

$(GUEST)/bin/libflip-log.so: tests/board/flip-log.c
	$(GUEST_CC) -g -shared -fPIC $< -o $@

guest-programs: $(GUEST)/bin/libflip-log.so

$(BUILD)/tests/recorder/panner: tests/recorder/panner.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -O2 -g $< -lpthread -o $@

test-programs: $(BUILD)/tests/recorder/panner
