# SPDX-License-Identifier: MIT
# shellcheck shell=sh
record_desktops qt
