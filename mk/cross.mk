# SPDX-License-Identifier: MIT
# The bundles, and the other cross builds that are tested. zig is the compiler,
# because it can link against an old glibc and against musl.

CROSS := $(BUILD)/cross
BUNDLE_ARCHITECTURES := armhf aarch64
BUNDLES := $(BUNDLE_ARCHITECTURES:%=bundle-%)

ZIG_CC = $(shell scripts/find-zig) cc
cc_armhf = $(ZIG_CC) -target arm-linux-gnueabihf.2.18 -mcpu=cortex_a9
cc_aarch64 = $(ZIG_CC) -target aarch64-linux-gnu.2.18
cc_musl = $(ZIG_CC) -target arm-linux-musleabihf -mcpu=cortex_a9 -dynamic
cc_time64 = arm-linux-gnueabihf-gcc -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64
zlib_for = $(abspath $(CROSS))/zlib-$(if $(filter aarch64,$(1)),arm64,armhf)
CROSS_BUILDS := $(BUNDLE_ARCHITECTURES:%=cross-%) cross-musl cross-time64
CROSS_CLIENTS := $(CROSS_BUILDS:cross-%=client-%)

.PHONY: bundle cross-tools old-glibc test-packages $(BUNDLES) $(CROSS_BUILDS) $(CROSS_CLIENTS)
bundle: $(BUNDLES)

cross-tools: deps-cross
	@scripts/find-zig >/dev/null
	@scripts/fetch-zlib armhf $(CROSS)/zlib-armhf
	@scripts/fetch-zlib arm64 $(CROSS)/zlib-arm64

# $(call cross_make,BUILD,TARGET)
cross_make = $(MAKE) -s $(JOBS) $(2) BUILD=$(CROSS)/$(1) CC='$(cc_$(1))' \
	CPPFLAGS='-isystem $(call zlib_for,$(1))' \
	CFLAGS='-Os -Werror' LDFLAGS='-s -L$(call zlib_for,$(1))'

$(CROSS_BUILDS): cross-%: cross-tools
	+@$(call cross_make,$*,board)

$(CROSS_CLIENTS): client-%: cross-tools deps-demo
	+@$(call cross_make,$*,$(CROSS)/$*/client)

$(BUNDLES): bundle-%: cross-%
	tar -czf $(BUILD)/$(DIST)-$*.tar.gz --owner=0 --group=0 --transform='s,^,$(DIST)-$*/,' \
		LICENSE -C $(CROSS)/$*/board vivscope libvivscope-hook.so

# A cross build has no Mesa, so its client runs on an EGL that draws nothing.
$(BUILD)/client: tests/packaging/client.c tests/packaging/empty-egl.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -idirafter /usr/include -shared -fPIC -Wl,-soname,libEGL.so.1 \
		tests/packaging/empty-egl.c -o $(@D)/libEGL.so.1
	$(CC) $(CFLAGS) -idirafter /usr/include $< $(@D)/libEGL.so.1 -Wl,-rpath,'$$ORIGIN' -o $@

# conda-forge keeps an old glibc for aarch64, and none for armhf.
old-glibc:
	@if [ ! -d $(CROSS)/glibc-2.17 ] && command -v micromamba >/dev/null; then \
		echo "Fetching glibc 2.17 from conda-forge"; \
		micromamba create --quiet --yes --prefix $(abspath $(CROSS))/glibc-2.17 \
			-c conda-forge sysroot_linux-aarch64=2.17; \
	fi

test-packages: deps bundle $(CROSS_BUILDS) $(CROSS_CLIENTS) old-glibc deb
	@$(MAKE) -s $(JOBS) all $(BUILD)/tests/packaging/client
	@$(RUN_TESTS) --folder tests/packaging
