#!/bin/sh
# SPDX-License-Identifier: MIT
# What the PC has a board's shell do. It needs no more than a small busybox.
# The shell reads this from the same pipe as the files, so the PC sends nothing
# more until it is asked. Every answer is a line that starts with "vivscope-".

tell() {
	echo "vivscope-$*"
}

# A loader is a link to ld-2.28.so before glibc 2.34, and has --version since.
tell_loader() {
	[ -e "$1" ] || return 0
	vs_role=other
	! grep -qF "$1" /bin/sh 2>/dev/null || vs_role=shell
	tell loader "$vs_role $1 $(readlink "$1") $("$1" --version 2>/dev/null </dev/null | grep ' version ')"
}

probe() {
	echo
	tell machine "$(uname -m)"
	for vs_loader in /lib/ld-linux*.so.* /lib64/ld-linux*.so.* /lib/ld-musl-*.so.* /lib/ld-uClibc*.so.*; do
		tell_loader "$vs_loader"
	done
	tell probed
}

mode_of() {
	# shellcheck disable=SC2012
	ls -ldL "$1" 2>/dev/null
}

# Whether no other user can change what is in the folder, or put another there.
is_private() {
	case $(mode_of "$1/..") in
	d????-??-* | d????????[tT]*) ;;
	*) return 1 ;;
	esac
	# shellcheck disable=SC3067
	[ ! -L "$1" ] && [ -O "$1" ] && case $(mode_of "$1") in
	drwx--[-S]---*) ;;
	*) return 1 ;;
	esac
}

has_room() {
	dd if=/dev/zero of="$1" bs=4096 count=$(((vs_program_bytes + vs_hook_bytes) / 4096 + 4)) 2>/dev/null
}

allows_execution() {
	echo : >"$1" && chmod 700 "$1" && "$1"
} 2>/dev/null </dev/null

size_of() {
	echo $(($({ wc -c <"$1" || echo 0; } 2>/dev/null)))
}

# One read of a pipe may give less than was asked for.
receive() {
	tell send "$1"
	vs_left=$2
	while [ "$vs_left" -gt 0 ]; do
		dd bs="$vs_left" count=1 2>/dev/null >>"$vs_folder/new.$$" || break
		vs_before=$vs_left
		vs_left=$(($2 - $(size_of "$vs_folder/new.$$")))
		[ "$vs_left" -lt "$vs_before" ] || break
		tell progress
	done
	[ "$vs_left" = 0 ] && chmod 700 "$vs_folder/new.$$" && mv -f "$vs_folder/new.$$" "$vs_folder/$1" && return
	# What is still in the pipe must never be taken for commands.
	rm -f "$vs_folder/new.$$"
	tell broken "$vs_folder"
	exit 1
}

is_there() {
	is_private "$1" && [ -x "$vs_folder/vivscope" ] &&
		[ "$(size_of "$vs_folder/vivscope")" = "$vs_program_bytes" ] &&
		[ "$(size_of "$vs_folder/libvivscope-hook.so")" = "$vs_hook_bytes" ]
}

put_there() {
	vs_why=
	mkdir -m 700 "$1" 2>/dev/null
	if [ ! -e "$1" ] && [ ! -L "$1" ]; then
		vs_why="cannot be made"
	elif ! is_private "$1"; then
		vs_why="is not private"
	elif ! has_room "$1/trial.$$"; then
		vs_why="is full or read-only"
	elif ! allows_execution "$1/trial.$$"; then
		vs_why="allows no execution"
	fi
	! is_private "$1" || rm -f "$1/trial.$$" 2>/dev/null
	if [ -n "$vs_why" ]; then
		tell unfit "$1 $vs_why"
		return 1
	fi
	mkdir -p "$vs_folder"
	receive libvivscope-hook.so "$vs_hook_bytes"
	receive vivscope "$vs_program_bytes"
}

# Memory comes before flash.
in_first_place() {
	for vs_place in "${TMPDIR-}" /tmp "${XDG_RUNTIME_DIR-}" /run /dev/shm /var/tmp "${HOME-}"; do
		vs_folder=$vs_place/vivscope-$vs_user/$vs_build
		[ -d "$vs_place" ] && "$1" "$vs_place/vivscope-$vs_user" && return
	done
	return 1
}

# usage: start BUILD PROGRAM_BYTES HOOK_BYTES GREETING
start() {
	vs_build=$1 vs_program_bytes=$2 vs_hook_bytes=$3 vs_user=$(id -u)
	if ! in_first_place is_there && ! in_first_place put_there; then
		tell homeless
	elif vs_why=$("$vs_folder/vivscope" --relay 2>&1 </dev/null); [ "$vs_why" = "$4" ]; then
		exec "$vs_folder/vivscope" --relay
	else
		rm -rf "$vs_folder"
		echo "$vs_why" | { read -r vs_why && tell refused "${vs_why#"$vs_folder/vivscope: "}"; }
	fi
}
