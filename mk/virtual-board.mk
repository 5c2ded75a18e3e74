# SPDX-License-Identifier: MIT
# The virtual i.MX6: see docs/internals/testing.md.

GUEST := $(BUILD)/virtual-board
GUEST_CROSS := arm-linux-gnueabihf-
GUEST_DEBIAN := $(abspath $(GUEST))/debian
# Another recipe or list of packages gets another folder.
GUEST_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/vivscope/board-$(shell \
	cat tests/board/fetch.sh tests/board/guest-packages.txt | sha256sum | cut -c1-8)
# The cross compiler's own C library comes first, then Debian's armhf packages.
GUEST_CPPFLAGS := -idirafter $(GUEST_DEBIAN)/root/usr/include
GUEST_LDFLAGS := -L$(GUEST_DEBIAN)/link -Wl,--allow-shlib-undefined
GUEST_CC := $(GUEST_CROSS)gcc $(BASE_CFLAGS) -Wno-unused-parameter -O2 $(GUEST_CPPFLAGS) \
	-isystem $(GUEST_DEBIAN)/root/usr/include/libdrm -isystem $(GUEST) $(GUEST_LDFLAGS)
GUEST_PROTOCOLS := $(GUEST)/xdg-shell $(GUEST)/presentation-time
GUEST_HEADERS = $(GUEST_DEBIAN)/headers/usr/src/linux-headers-$(file <$(GUEST_DEBIAN)/release)

.PHONY: test-board demo-board virtual-board guest-programs guest-vivscope

# Each job is a boot. tests/board/test_NAME.py checks what jobs/NAME.sh left.
# The longest start first, so that no core waits for one at the end.
GUEST_LONG_JOBS := weston qt gpu
GUEST_ALL_JOBS := $(GUEST_LONG_JOBS) \
	$(filter-out $(GUEST_LONG_JOBS),$(basename $(notdir $(wildcard tests/board/jobs/*.sh))))
# test_ssh.py has no job, since it boots a board of its own and talks to it.
GUEST_JOBS := $(filter-out ssh,$(or $(filter $(TESTS:test_%=%),$(GUEST_ALL_JOBS) ssh),$(GUEST_ALL_JOBS)))

test-board: virtual-board
	$(if $(GUEST_JOBS),+@$(MAKE) -s $(JOBS) $(GUEST_JOBS:%=boot-%))
	@$(RUN_TESTS) --folder tests/board

boot-%:
	@echo "Running $* on the virtual board"
	@rm -rf $(GUEST)/results/$*
	@BUILD=$(BUILD) python3 tests/board/board.py tests/board/jobs/$*.sh $(GUEST)/results/$*

demo-board: deps-demo virtual-board
	BUILD=$(BUILD) python3 tests/board/board.py tests/board/demo.sh $(BUILD)/demo-board
	$(VIVSCOPE) report $(BUILD)/demo-board/desktop.vpdx -o $(BUILD)/demo-board

virtual-board: deps-board
	@mkdir -p $(GUEST)/bin $(GUEST_CACHE)
	@flock $(GUEST_CACHE) tests/board/fetch.sh $(GUEST_CACHE)
	@ln -sfn $(GUEST_CACHE) $(GUEST_DEBIAN)
	@$(MAKE) -s $(JOBS) all guest-programs

guest-programs: guest-vivscope $(GUEST)/gc2000/gc2000.ko $(GUEST)/bin/client \
	$(GUEST)/bin/libslow-compositor.so

guest-vivscope:
	$(MAKE) board BUILD=$(GUEST)/armhf CC=$(GUEST_CROSS)gcc \
		CPPFLAGS='$(GUEST_CPPFLAGS)' LDFLAGS='$(GUEST_LDFLAGS)'
	cp $(GUEST)/armhf/board/* $(GUEST)/bin

$(GUEST)/gc2000/gc2000.ko: $(wildcard tests/board/gc2000/*) $(GUEST_DEBIAN)/release
	mkdir -p $(@D)
	cp tests/board/gc2000/* $(@D)
	MAKEFLAGS= make -s -C $(GUEST_HEADERS) M=$(abspath $(@D)) ARCH=arm \
		CROSS_COMPILE=$(GUEST_CROSS) CONFIG_DEBUG_INFO_BTF_MODULES= modules

$(GUEST_PROTOCOLS:=.h): $(GUEST)/%.h:
	@mkdir -p $(@D)
	wayland-scanner client-header $(call protocol_xml,$*) $@

$(GUEST_PROTOCOLS:=.c): $(GUEST)/%.c:
	wayland-scanner private-code $(call protocol_xml,$*) $@

# The copies give each process of a recording a name of its own.
$(GUEST)/bin/client: $(wildcard tests/board/client/*) $(GUEST_PROTOCOLS:=.c) $(GUEST_PROTOCOLS:=.h)
	$(GUEST_CC) $(filter %.c,$^) -lEGL -lGLESv2 -lgbm -ldrm -lwayland-client -lwayland-egl -o $@
	for name in egl-client shm-client light heavy; do cp $@ $(@D)/$$name; done

$(GUEST)/bin/libslow-compositor.so: tests/board/slow-compositor.c tests/board/client/burn.h
	$(GUEST_CC) -shared -fPIC $< -Wl,--no-as-needed -lgbm -o $@

LINT_CFLAGS += -isystem $(GUEST)
lint-headers: $(GUEST_PROTOCOLS:=.h)
# The stand-in compiles only against the guest's kernel, which checks it itself.
TIDY_FILES = $(filter-out tests/board/gc2000/%,$(filter %.c,$(FILES)))
