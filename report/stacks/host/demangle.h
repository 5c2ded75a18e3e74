/* SPDX-License-Identifier: MIT */
#pragma once

/** A symbol as its source names it, without arguments. NULL for NULL. */
char *demangle(const char *symbol);
