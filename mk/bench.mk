# SPDX-License-Identifier: MIT
# make bench; BENCH="WORD..." runs only the groups whose names hold a word.

BENCH_BUILD := $(BUILD)/tests/bench
BENCH_ARM_CC := arm-linux-gnueabihf-gcc
BENCH_ARM := $(BENCH_BUILD)/arm

$(BENCH_BUILD)/client: $(BUILD)/obj/tests/bench/client.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ -lEGL -lGLESv2 -ldl -lpthread -o $@

$(BENCH_BUILD)/synthesize: $(BUILD)/obj/tests/bench/synthesize.o \
		$(patsubst %.c,$(BUILD)/obj/%.o,$(filter vpd/%,$(BOARD_SOURCES)))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(BOARD_LIBS) -o $@

$(BENCH_BUILD)/%.so: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CFLAGS) -U_FORTIFY_SOURCE -shared -fPIC $< -ldl -o $@

$(BENCH_ARM)/client: tests/bench/client.c tests/bench/empty-gl.c tests/packaging/empty-egl.c
	@mkdir -p $(@D)
	$(BENCH_ARM_CC) -O2 -idirafter /usr/include -shared -fPIC \
		-Wl,-soname,libEGL.so.1 $(filter-out $<,$^) -o $(@D)/libEGL.so.1
	$(BENCH_ARM_CC) $(BASE_CFLAGS) -O2 -idirafter /usr/include $< \
		$(@D)/libEGL.so.1 -Wl,-rpath,'$$ORIGIN' -lpthread -o $@

# The board's hook, with its code shifted through one page.
BENCH_HOOKS := $(patsubst %,$(BENCH_BUILD)/placed/%/libvivscope-hook.so,$(shell seq 16 80 4096))
$(BENCH_HOOKS): $(BENCH_BUILD)/placed/%/libvivscope-hook.so: $(HOOK_SOURCES:%.c=$(BUILD)/board-obj/%.o)
	@mkdir -p $(@D)
	echo '.text; .skip $*' | $(CC) -shared -s -Wa,--noexecstack -x assembler - -x none $^ -ldl -lpthread -o $@

.PHONY: bench bench-programs
bench-programs: board accuracy-programs $(BENCH_ARM)/client $(BENCH_HOOKS) \
		$(addprefix $(BENCH_BUILD)/,client synthesize fast-clock.so count-clock.so)
	$(MAKE) -s BUILD=$(BENCH_ARM) CC=$(BENCH_ARM_CC) $(BENCH_ARM)/board/libvivscope-hook.so

bench: deps deps-bench
	@$(MAKE) -s $(JOBS) bench-programs
	@BUILD=$(BUILD) python3 tests/bench/bench.py $(BENCH)
