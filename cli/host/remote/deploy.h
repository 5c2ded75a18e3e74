/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/host/remote/ssh.h"

/**
 * Finds what the board is, sends it a build that fits unless it has one, and
 * has its shell become the relay. board.sh is the other side of this.
 */
bool deploy(struct ssh *ssh, struct vpd_error *error);
