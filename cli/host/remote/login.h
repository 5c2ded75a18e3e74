/* SPDX-License-Identifier: MIT */
#pragma once

/**
 * One connection for every --on that this process starts from now on, so that
 * ssh asks for a password once.
 */
struct login;

/** NULL after it has printed why. */
struct login *login_create(const char *host);
void login_destroy(struct login *login);
