# SPDX-License-Identifier: MIT
# Installing, and the source and Debian packages.

PREFIX ?= /usr/local
INSTALL ?= install
INSTALL_ROOT := $(DESTDIR)$(PREFIX)
# vivscope looks in ../lib and ../lib64, relative to itself.
LIBDIR ?= $(PREFIX)/lib
HOOK_FOLDER := $(DESTDIR)$(LIBDIR)/vivscope
BOARDS_FOLDER := $(HOOK_FOLDER)/boards
COMPLETION := $(INSTALL_ROOT)/share/bash-completion/completions/vivscope
DIST := vivscope-$(VERSION)

.PHONY: install install-board uninstall dist deb

define install_programs
$(INSTALL) -d "$(INSTALL_ROOT)/bin" "$(HOOK_FOLDER)"
$(INSTALL) -m 755 $(1) "$(INSTALL_ROOT)/bin"
$(INSTALL) -m 644 $(2) "$(HOOK_FOLDER)"
endef

# The board builds that have been made go along, for --on. Of those that fit a
# board it takes the newest, so they keep their times.
define install_board_build
$(INSTALL) -D -p -m 644 -t "$(BOARDS_FOLDER)/$(2)" $(1)/board/vivscope $(1)/board/libvivscope-hook.so

endef
has_board_build = $(and $(wildcard $(1)/board/vivscope),$(wildcard $(1)/board/libvivscope-hook.so))

install: all man
	$(call install_programs,$(VIVSCOPE),$(HOOK))
	rm -rf "$(BOARDS_FOLDER)"
	$(foreach folder,$(wildcard $(CROSS)/*),$(if $(call has_board_build,$(folder)),\
		$(call install_board_build,$(folder),$(notdir $(folder)))))
	$(if $(call has_board_build,$(BUILD)),$(call install_board_build,$(BUILD),custom))
	$(INSTALL) -D -m 644 -t "$(INSTALL_ROOT)/share/man/man1" $(MAN)/*.1
	$(INSTALL) -D -m 644 -t "$(INSTALL_ROOT)/share/man/man5" $(MAN)/*.5
	$(INSTALL) -D -m 644 -t "$(INSTALL_ROOT)/include" include/vivscope-mark.h
	$(INSTALL) -D -m 644 packaging/vivscope.bash "$(COMPLETION)"

# It does not build, since a packager's install step may lack the cross flags.
install-board:
	$(call install_programs,$(BOARD_VIVSCOPE),$(BOARD_HOOK))

uninstall:
	rm -f "$(INSTALL_ROOT)/bin/vivscope" "$(HOOK_FOLDER)/libvivscope-hook.so" "$(COMPLETION)" \
		"$(INSTALL_ROOT)"/share/man/man1/vivscope.1 "$(INSTALL_ROOT)"/share/man/man1/vivscope-*.1 \
		"$(INSTALL_ROOT)/share/man/man5/vpdx.5" "$(INSTALL_ROOT)/include/vivscope-mark.h"
	rm -rf "$(BOARDS_FOLDER)"
	if [ -d "$(HOOK_FOLDER)" ]; then rmdir "$(HOOK_FOLDER)"; fi

# Holds the last commit, not uncommitted changes.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(DIST)/ -o $(BUILD)/$(DIST).tar.gz HEAD

deb: deps-package dist
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xf $(BUILD)/$(DIST).tar.gz -C $(BUILD)/deb
	cp -rL $(BUILD)/deb/$(DIST)/packaging/debian $(BUILD)/deb/$(DIST)
	cd $(BUILD)/deb/$(DIST) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign

$(BUILD)/tests/packaging/client: tests/packaging/client.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $< -lEGL -o $@

test-programs: $(BUILD)/tests/packaging/client
