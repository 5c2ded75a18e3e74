# SPDX-License-Identifier: MIT
$(BUILD)/tests/system/kernel-stand-in.so: tests/system/kernel-stand-in.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -O1 -g -shared -fPIC $< -ldl -o $@

test-programs: $(BUILD)/tests/system/kernel-stand-in.so
