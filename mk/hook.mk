# SPDX-License-Identifier: MIT

# The hook links this file too, and must not export its functions.
%/capture/galcore/device.o: BASE_CFLAGS += $(HOOK_CFLAGS)

# A fake driver and programs that reach it in every way. HOOK_TEST_CFLAGS and
# CC are all that a port changes; the Khronos headers suit every CPU.
HOOK_TESTS := $(BUILD)/tests/hook
HOOK_TEST_CC = mkdir -p $(@D) && $(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(HOOK_TEST_CFLAGS) \
	-idirafter /usr/include -Wno-unused-parameter $(filter %.c,$^) -o $@
HOOK_TEST_LIBS := -ldl -lpthread
HOOK_FAKES := $(HOOK_TESTS)/fake/libEGL.so.1 $(HOOK_TESTS)/fake/libGLESv2.so.2
HOOK_PROGRAMS := $(HOOK_FAKES) $(addprefix $(HOOK_TESTS)/, \
	fake/libplugin.so fake/libangle.so client client-linked scene awkward other-preload.so)

$(HOOK_PROGRAMS): $(wildcard tests/hook/*.h)

$(HOOK_TESTS)/fake/libEGL.so.1: tests/hook/fake-egl.c
	$(HOOK_TEST_CC) -shared -fPIC -Wl,-soname,$(@F) $(HOOK_TEST_LIBS)

# With the older kind of hash table, as vendor libraries have.
$(HOOK_TESTS)/fake/libGLESv2.so.2: tests/hook/fake-gles.c
	$(HOOK_TEST_CC) -shared -fPIC -Wl,-soname,$(@F),--hash-style=sysv

$(HOOK_TESTS)/fake/libplugin.so: tests/hook/linked.c $(HOOK_FAKES)
	$(HOOK_TEST_CC) -shared -fPIC $(HOOK_FAKES)

$(HOOK_TESTS)/fake/libangle.so: tests/hook/fake-angle.c
	$(HOOK_TEST_CC) -shared -fPIC

$(HOOK_TESTS)/client: tests/hook/client.c
	$(HOOK_TEST_CC) $(HOOK_TEST_LIBS)

$(HOOK_TESTS)/client-linked: tests/hook/client.c tests/hook/linked.c $(HOOK_FAKES)
	$(HOOK_TEST_CC) -rdynamic $(HOOK_FAKES) $(HOOK_TEST_LIBS)

$(HOOK_TESTS)/scene: tests/hook/scene.c tests/hook/scene-frames.c $(HOOK_FAKES)
	$(HOOK_TEST_CC) $(HOOK_FAKES) $(HOOK_TEST_LIBS)

$(HOOK_TESTS)/awkward: tests/hook/scene.c tests/hook/scene-awkward.c $(HOOK_FAKES)
	$(HOOK_TEST_CC) $(HOOK_FAKES) $(HOOK_TEST_LIBS)

$(HOOK_TESTS)/windows: tests/hook/windows.c
	$(HOOK_TEST_CC) -lEGL -lwayland-client -lwayland-egl

$(HOOK_TESTS)/scene-mesa: tests/hook/scene.c tests/hook/scene-gl.c tests/hook/scene.h
	$(HOOK_TEST_CC) -lEGL -lGLESv2

$(HOOK_TESTS)/other-preload.so: tests/hook/other-preload.c
	$(HOOK_TEST_CC) -shared -fPIC $(HOOK_TEST_LIBS)

$(HOOK_TESTS)/other-dlsym.so: tests/hook/other-preload.c
	$(HOOK_TEST_CC) -shared -fPIC -DWRAP_DLSYM $(HOOK_TEST_LIBS)

$(HOOK_TESTS)/client-asan: tests/hook/client.c
	$(HOOK_TEST_CC) $(SANITIZE) $(HOOK_TEST_LIBS)

$(HOOK_TESTS)/rows: tests/hook/rows.c $(patsubst %.c,$(BUILD)/obj/%.o,$(filter vpd/%,$(HOST_SOURCES)))
	$(HOOK_TEST_CC) $(filter %.o,$^) $(HOST_LIBS)

.PHONY: hook-programs hook-test-programs test-ports
hook-programs: $(HOOK) $(HOOK_PROGRAMS)
hook-test-programs: all hook-programs \
	$(addprefix $(HOOK_TESTS)/,other-dlsym.so client-asan scene-mesa windows rows)
test-programs: hook-test-programs

# The hook on other CPUs and C libraries, and without optimisation.
hook_port = $(MAKE) -s $(JOBS) hook-programs BUILD=$(BUILD)/ports/$(1)
test-ports: deps deps-cross
	@$(MAKE) -s $(JOBS) hook-test-programs
	+@$(call hook_port,armhf) CC=arm-linux-gnueabihf-gcc HOOK_TEST_CFLAGS=-D_TIME_BITS=64
	+@$(call hook_port,aarch64) CC=aarch64-linux-gnu-gcc
	+@$(call hook_port,musl) CC=musl-gcc \
		CPPFLAGS="-idirafter /usr/include -idirafter /usr/include/$(shell $(CC) -print-multiarch)"
	+@$(call hook_port,unoptimised) CFLAGS="-O0 -fstack-protector-all"
	@$(RUN_TESTS) --folder tests/hook/ports
