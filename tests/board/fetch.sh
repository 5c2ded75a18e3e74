#!/bin/sh
# SPDX-License-Identifier: MIT
# Unpacks Debian's armhf kernel and user space into a folder, and builds vkms
# for that kernel. It needs no privilege and installs nothing on the host.
# usage: fetch.sh FOLDER
set -eu

here=$(dirname "$(realpath "$0")")
mkdir -p "$1"
cd "$1"
[ ! -e release ] || exit 0
echo "Fetching Debian's armhf kernel and packages into $1"
PATH=$PATH:/usr/sbin:/sbin
host_architecture=$(dpkg --print-architecture)

apt_armhf() {
	"$here/../../scripts/apt-for" armhf "$@"
}

unpack() {
	folder=$1
	shift
	mkdir -p "$folder"
	printf '%s\n' "$@" | xargs -P 2 -I DEB dpkg-deb -x DEB "$folder"
}

fetch_root() {
	# shellcheck disable=SC2046
	apt_armhf apt-get install --download-only --no-install-recommends -y \
		$(grep -v '^#' "$here/guest-packages.txt")
	unpack root apt/archives/*.deb
}

# Their package depends on every codec, and the root has all that these two link.
fetch_video_sinks() {
	apt_armhf apt-get download gstreamer1.0-plugins-bad libgstreamer-plugins-bad1.0-0
	dpkg-deb --fsys-tarfile gstreamer1.0-plugins-bad_*.deb |
		tar -x -C root --wildcards '*/libgstkms.so' '*/libgstwaylandsink.so'
	dpkg-deb --fsys-tarfile libgstreamer-plugins-bad1.0-0_*.deb |
		tar -x -C root --wildcards '*/libgstwayland-1.0.so.*'
}

fetch_kernel() {
	release=$(apt_armhf apt-cache depends linux-image-armmp |
		sed -n 's/.*Depends: linux-image-//p')
	series=$(echo "$release" | cut -d. -f1,2)
	apt_armhf apt-get download "linux-image-$release" "linux-headers-$release" \
		"linux-headers-${release%-armmp}-common" "linux-source-$series" \
		"linux-kbuild-$series:$host_architecture"
	unpack kernel linux-image-*.deb
	unpack headers linux-headers-*.deb linux-kbuild-*.deb linux-source-*.deb
}

# Debian leaves vkms, the kernel's virtual display, out of its builds.
build_vkms() {
	source=$PWD/headers/usr/src
	mkdir -p vkms
	tar -xf "$source/linux-source-$series.tar.xz" -C vkms --strip-components=5 \
		"linux-source-$series/drivers/gpu/drm/vkms"
	sed -i "s#/usr/src#$source#" "$source/linux-headers-$release/Makefile"
	MAKEFLAGS='' make -s -j2 -C "$source/linux-headers-$release" M="$PWD/vkms" ARCH=arm \
		CROSS_COMPILE=arm-linux-gnueabihf- CONFIG_DRM_VKMS=m \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp vkms/vkms.ko "kernel/lib/modules/$release/kernel/"
	depmod -b kernel "$release"
}

# Only these, since the root's C library is not the cross compiler's.
gather_libraries() {
	mkdir link
	for name in EGL GLESv2 gbm drm wayland-client wayland-egl; do
		ln -s "../root/usr/lib/arm-linux-gnueabihf/lib$name.so" link
	done
	cp root/lib/arm-linux-gnueabihf/libz.so.1 link/libz.so
}

# qemu wants the size of an SD card to be a power of two.
make_card() {
	mkdir -p root/dev root/proc root/sys root/tmp root/run root/job
	mke2fs -q -t ext4 -O ^has_journal -d root card.img 1G >/dev/null
}

rm -rf root kernel headers vkms link card.img
apt_armhf apt-get update
fetch_root
fetch_video_sinks
fetch_kernel
build_vkms
gather_libraries
make_card
rm -rf apt vkms ./*.deb headers/usr/src/linux-source-*
echo "$release" >release
