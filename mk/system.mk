# SPDX-License-Identifier: MIT
SYSTEM_TESTS := $(BUILD)/tests/system

$(SYSTEM_TESTS)/kernel-stand-in.so: $(wildcard tests/system/*stand-in.c tests/system/*.h)
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -O1 -g -shared -fPIC $(filter %.c,$^) -ldl -lpthread -o $@

$(SYSTEM_TESTS)/scene: tests/hook/scene.c tests/system/etnaviv-scenes.c \
		tests/system/etnaviv-uapi.h $(HOOK_FAKES)
	$(HOOK_TEST_CC) $(HOOK_FAKES) $(HOOK_TEST_LIBS)

test-programs: $(SYSTEM_TESTS)/kernel-stand-in.so $(SYSTEM_TESTS)/scene
