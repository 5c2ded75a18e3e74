/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** What could be found of a module's files. */
enum module_state {
	MODULE_COMPLETE,
	MODULE_NO_FILE, /* generated code, or the kernel's */
	MODULE_NO_DEBUG_FILE,
	MODULE_NOT_FOUND,
	MODULE_DIFFERS, /* there is a file of its name, from another build */
	MODULE_GARBLED,
	MODULE_STATES,
};

/** A function on a stack. */
struct stack_frame {
	const char *function; /* NULL if no symbol covers it */
	const char *module;   /* without its folder; NULL if not known */
	const char *file;     /* without its folder; NULL if not known */
	int32_t line;         /* 0 if not known */
	uint64_t address;     /* in the module's file */
	enum module_state state;
	bool is_own;   /* the application's code, and not a library's */
	bool is_guess; /* no unwind table led to it */
	/* Small numbers, the same for all frames of a function or a module. */
	uint32_t function_id;
	uint32_t module_id;
};

/** The innermost function comes first. */
struct call_stack {
	const struct stack_frame **frames;
	size_t count;
};

#define MAX_SYSROOTS 8U

/** Where to look for binaries and debug files, before this system's own. */
struct sysroots {
	const char *folders[MAX_SYSROOTS];
	size_t count;
};
