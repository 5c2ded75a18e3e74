################################################################################
#
# vivscope
#
################################################################################

# Put the tarball from `make dist` beside this file. The path to it must be
# absolute, since the download runs in another folder.
VIVSCOPE_VERSION = 0.1.0
VIVSCOPE_SITE = $(abspath $(VIVSCOPE_PKGDIR))
VIVSCOPE_SITE_METHOD = file
VIVSCOPE_LICENSE = MIT
VIVSCOPE_LICENSE_FILES = LICENSE
VIVSCOPE_DEPENDENCIES = zlib

define VIVSCOPE_BUILD_CMDS
	$(TARGET_MAKE_ENV) $(TARGET_CONFIGURE_OPTS) $(MAKE) -C $(@D) board
endef

define VIVSCOPE_INSTALL_TARGET_CMDS
	$(TARGET_MAKE_ENV) $(MAKE) -C $(@D) install-board \
		DESTDIR=$(TARGET_DIR) PREFIX=/usr
endef

$(eval $(generic-package))
