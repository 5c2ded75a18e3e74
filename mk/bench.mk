# SPDX-License-Identifier: MIT
# make bench; BENCH="WORD..." runs only the groups whose names hold a word.

BENCH_BUILD := $(BUILD)/tests/bench

$(BENCH_BUILD)/client: $(BUILD)/obj/tests/bench/client.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ -lEGL -lGLESv2 -ldl -o $@

$(BENCH_BUILD)/synthesize: $(BUILD)/obj/tests/bench/synthesize.o \
		$(patsubst %.c,$(BUILD)/obj/%.o,$(filter vpd/%,$(BOARD_SOURCES)))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(BOARD_LIBS) -o $@

$(BENCH_BUILD)/%.so: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CFLAGS) -U_FORTIFY_SOURCE -shared -fPIC $< -ldl -o $@

.PHONY: bench bench-programs bench-guest
bench-programs: board accuracy-programs $(addprefix $(BENCH_BUILD)/,client synthesize fast-clock.so)

bench-guest: virtual-board
	$(GUEST_CC) -shared -fPIC tests/bench/frame-cpu.c -o $(GUEST)/bin/libframe-cpu.so

bench: deps deps-bench
	@$(MAKE) -s $(JOBS) bench-programs
	@BUILD=$(BUILD) python3 tests/bench/bench.py $(BENCH)
