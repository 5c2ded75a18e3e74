# SPDX-License-Identifier: MIT
# Programs with slow functions planted in them: see docs/reference/stacks.md.

# Read before the file that names it.
GUEST := $(BUILD)/virtual-board
STACKS := $(BUILD)/tests/stacks
STACKS_EGL := -L$(BUILD)/tests/display -Wl,--no-as-needed,-rpath,'$$ORIGIN/../display' \
	-lstandin-egl -lEGL -lGLESv2
STACKS_HEADERS := tests/stacks/display.h include/vivscope-mark.h

# Leaves $@ stripped, as on a board, and its debug file in a folder beside it.
define split_debug_file
@mkdir -p $(@D)/debug
$(1)objcopy --only-keep-debug $@ $(@D)/debug/$(@F).debug
$(1)strip $@
endef

$(STACKS)/planted: tests/stacks/planted.c tests/stacks/display-standin.c $(STACKS_HEADERS) $(STANDIN_EGL)
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -O2 -g $(filter %.c,$^) $(STACKS_EGL) -lz -o $@
	$(call split_debug_file)

# As Buildroot links by default.
$(STACKS)/planted-no-id: tests/stacks/planted.c tests/stacks/display-standin.c $(STACKS_HEADERS) $(STANDIN_EGL)
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -O2 -g $(filter %.c,$^) $(STACKS_EGL) -lz -Wl,--build-id=none -o $@

$(STACKS)/dashboard.moc: tests/stacks/dashboard.cpp
	@mkdir -p $(@D)
	$(shell $(PKG_CONFIG) --variable=libexecdir Qt6Core)/moc $< -o $@

DASHBOARD_FLAGS = -std=c++17 -Wall -Wextra -O2 -g -fPIC -I. -I$(STACKS) $(shell $(PKG_CONFIG) --cflags Qt6Quick)

$(STACKS)/dashboard: tests/stacks/dashboard.cpp $(STACKS)/dashboard.moc $(STACKS_HEADERS) $(STANDIN_EGL)
	$(CXX) $(DASHBOARD_FLAGS) $< $(STACKS_EGL) $(shell $(PKG_CONFIG) --libs Qt6Quick) -o $@
	$(call split_debug_file)

$(STACKS)/old-kernel.so: tests/stacks/old-kernel.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CFLAGS) -shared -fPIC $< -ldl -o $@

test-programs: $(STACKS)/planted $(STACKS)/planted-no-id $(STACKS)/dashboard $(STACKS)/old-kernel.so
bench-programs: $(STACKS)/dashboard

# The same for the virtual board, as Thumb-2 code with no unwind tables.
$(GUEST)/bin/planted $(GUEST)/bin/busy: $(GUEST)/bin/%: tests/stacks/%.c tests/stacks/display-kms.c \
		tests/board/client/kms.c tests/board/client/gl.c $(STACKS_HEADERS)
	$(GUEST_CC) -g -mthumb $(filter %.c,$^) -lEGL -lGLESv2 -lgbm -ldrm -lz -o $@
	$(call split_debug_file,$(GUEST_CROSS))

# Qt's headers are the same for every CPU, so the PC's serve.
$(GUEST)/bin/dashboard: tests/stacks/dashboard.cpp $(STACKS)/dashboard.moc $(STACKS_HEADERS)
	$(GUEST_CROSS)g++ $(DASHBOARD_FLAGS) -Wno-psabi -mthumb $(GUEST_CPPFLAGS) $(GUEST_LDFLAGS) $< \
		$(foreach name,Core Gui Qml,$(GUEST_DEBIAN)/root/usr/lib/arm-linux-gnueabihf/libQt6$(name).so.6) -o $@
	$(call split_debug_file,$(GUEST_CROSS))
	cp tests/stacks/dashboard.qml $(@D)

guest-programs: $(GUEST)/bin/planted $(GUEST)/bin/busy $(GUEST)/bin/dashboard
