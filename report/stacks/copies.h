/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"
#include "vpd/stack-copy.h"

/* A recording's stack copies, and the modules that they point into. */

struct module {
	uint64_t space;
	uint64_t address;
	uint64_t size;
	uint64_t bias;
	const char *path;
	const char *name; /* the path's last part */
	const char *id;   /* NULL if it has no file, as a JIT's code has none */
	bool is_own;      /* the application's, and not the system's */
};

struct registers {
	uint64_t pc, sp, lr, fp, thumb_fp; /* 0 where not known */
};

struct copied_stack {
	uint64_t space;
	uint16_t machine;
	struct registers registers;
	struct stack_copy copy;
	bool is_garbled;
};

struct copy_key;

struct copies {
	const struct vpd_recording *recording;
	const struct vpd_table *table;
	struct copy_key *keys;
	size_t count;
	struct module *modules;
	size_t module_count;
};

void copies_init(struct copies *copies, const struct vpd_recording *recording);
void copies_finish(struct copies *copies);

/** The index, below `count`, of the copy with this number. SIZE_MAX if none. */
size_t copies_find(const struct copies *copies, int64_t number);
void copies_read(const struct copies *copies, size_t index,
		 struct copied_stack *stack);

/** NULL if no code was mapped there. */
const struct module *copies_module(const struct copies *copies, uint64_t space,
				   uint64_t address);
