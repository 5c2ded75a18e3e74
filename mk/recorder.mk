# SPDX-License-Identifier: MIT
# The recorder's test programs, and the ring under ThreadSanitizer.

RECORDER_TESTS := $(BUILD)/tests/recorder
RECORDING_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter vpd/%,$(BOARD_SOURCES)))

$(RECORDER_TESTS)/scripted: $(BUILD)/obj/tests/recorder/scripted.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -rdynamic $^ -lEGL -lGLESv2 -lpthread -o $@

$(RECORDER_TESTS)/faults.so: tests/recorder/faults.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CFLAGS) -U_FORTIFY_SOURCE -shared -fPIC $< -ldl -o $@

$(RECORDER_TESTS)/rows: $(BUILD)/obj/tests/recorder/rows.o $(RECORDING_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(HOST_LIBS) -o $@

$(RECORDER_TESTS)/ring-threads: tests/recorder/ring-threads.c capture/hook/core/emit.c capture/hook/core/guard.c \
		capture/recorder/ring-reader.c capture/ring.h capture/hook/core/emit.h
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -O1 -g -fsanitize=thread $(filter %.c,$^) -o $@

.PHONY: recorder-test-programs test-tsan
recorder-test-programs: all $(addprefix $(RECORDER_TESTS)/,scripted faults.so rows)
test-programs: recorder-test-programs

# Older ThreadSanitizers cannot cope with a recent kernel's address randomising.
test-tsan: $(RECORDER_TESTS)/ring-threads
	if setarch -R true 2>/dev/null; then setarch -R $<; else $<; fi
