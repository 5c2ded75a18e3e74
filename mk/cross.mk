# SPDX-License-Identifier: MIT
# The bundles, and the other cross builds that are tested. zig can link against
# an old glibc and against musl. apt's gcc links against its own glibc alone.

CROSS := $(BUILD)/cross
BUNDLE_ARCHITECTURES := armhf aarch64
BUNDLES := $(BUNDLE_ARCHITECTURES:%=bundle-%)
BUNDLE_COMPILER ?= $(if $(shell scripts/find-zig --can && echo yes),zig,gcc)

ZIG_CC = $(shell scripts/find-zig) cc
cc_armhf = $(ZIG_CC) -target arm-linux-gnueabihf.2.18 -mcpu=cortex_a9
cc_aarch64 = $(ZIG_CC) -target aarch64-linux-gnu.2.18
cc_musl = $(ZIG_CC) -target arm-linux-musleabihf -mcpu=cortex_a9 -dynamic
cc_armhf-gcc = arm-linux-gnueabihf-gcc
cc_aarch64-gcc = aarch64-linux-gnu-gcc
cc_time64 = arm-linux-gnueabihf-gcc -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64
ZIG_BUILDS := $(BUNDLE_ARCHITECTURES:%=cross-%) cross-musl
GCC_BUILDS := $(BUNDLE_ARCHITECTURES:%=cross-%-gcc)
CROSS_BUILDS := $(ZIG_BUILDS) cross-time64
CROSS_CLIENTS := $(CROSS_BUILDS:cross-%=client-%)

.PHONY: bundle cross-tools zig old-glibc test-packages $(BUNDLES) $(CROSS_BUILDS) $(GCC_BUILDS) \
	$(CROSS_CLIENTS)
bundle: $(BUNDLES)

zig: deps-build
	@scripts/find-zig >/dev/null

# What it takes to run the builds here.
cross-tools: deps-cross zig
	@scripts/fetch-zlib armhf $(CROSS)/zlib-armhf
	@scripts/fetch-zlib arm64 $(CROSS)/zlib-arm64

$(ZIG_BUILDS): zig
$(GCC_BUILDS) cross-time64: deps-bundle
# A user's gcc may be newer than any that the project has met.
$(CROSS_BUILDS): CROSS_WARNINGS := -Werror

# $(call cross_make,BUILD,TARGET)
cross_make = $(MAKE) -s $(JOBS) $(2) BUILD=$(CROSS)/$(1) CC='$(cc_$(1))' \
	CPPFLAGS='-isystem $(CROSS)/$(1)/zlib' \
	CFLAGS='-Os $(CROSS_WARNINGS)' LDFLAGS='-s -L$(CROSS)/$(1)/zlib'

$(CROSS_BUILDS) $(GCC_BUILDS): cross-%:
	@scripts/stub-zlib $(CROSS)/$*/zlib $(cc_$*)
	+@$(call cross_make,$*,board)

$(CROSS_CLIENTS): client-%: cross-tools deps-demo
	+@$(call cross_make,$*,$(CROSS)/$*/client)

$(BUNDLES): BUNDLED = $*$(if $(filter gcc,$(BUNDLE_COMPILER)),-gcc)
$(BUNDLES): bundle-%:
	$(if $(filter zig gcc,$(BUNDLE_COMPILER)),,$(error BUNDLE_COMPILER must be zig or gcc))
	@echo "Building for $* with $(BUNDLE_COMPILER)"
	+@$(MAKE) -s cross-$(BUNDLED)
	@tar -czf $(BUILD)/$(DIST)-$*.tar.gz --owner=0 --group=0 --transform='s,^,$(DIST)-$*/,' \
		LICENSE -C $(CROSS)/$(BUNDLED)/board vivscope libvivscope-hook.so
	@echo "$(BUILD)/$(DIST)-$*.tar.gz needs libz.so.1, and glibc $$(readelf -V $(CROSS)/$(BUNDLED)/board/* | \
		sed -n 's/.*GLIBC_\([0-9][0-9.]*\).*/\1/p' | sort -V | tail -n 1) or later."
	$(if $(filter gcc,$(BUNDLE_COMPILER)),@echo "With zig on PATH it would need only glibc 2.18.")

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

test-packages: deps $(CROSS_BUILDS) $(CROSS_CLIENTS) old-glibc deb
	@$(MAKE) -s bundle BUNDLE_COMPILER=zig
	@$(MAKE) -s $(JOBS) all $(BUILD)/tests/packaging/client
	@$(RUN_TESTS) --folder tests/packaging
