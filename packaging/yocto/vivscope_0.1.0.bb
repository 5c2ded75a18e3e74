SUMMARY = "Frame profiler for Vivante GPUs"
DESCRIPTION = "Records an OpenGL ES application, and reports which frames missed the display and why."
LICENSE = "MIT"
LIC_FILES_CHKSUM = "file://LICENSE;md5=69dd84fb3aa56887ecc533bfb344b9b5"

# Put the tarball from `make dist` in files/, beside this recipe.
SRC_URI = "file://vivscope-${PV}.tar.gz"

DEPENDS = "zlib"

do_configure[noexec] = "1"

do_compile() {
	oe_runmake board
}

do_install() {
	oe_runmake install-board DESTDIR=${D} PREFIX=${prefix} LIBDIR=${libdir}
}

FILES:${PN} += "${libdir}/vivscope"
