/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * Reads the loaded objects' symbol tables, for what dlsym() cannot find:
 * itself, and what is called before malloc() works. Nothing here allocates, or
 * calls a function that a sanitizer wraps.
 */

/**
 * The default version of `name` in the first object after the hook that also
 * defines `companion`, or NULL.
 */
void *elf_next_symbol(const char *name, const char *companion);
