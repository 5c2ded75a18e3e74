/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "capture/hook/loading/elf-object.h"
#include "capture/hook/loading/objects.h"
#include "capture/hook/module.h"

/*
 * Declares `function` as the hook's definition of `symbol`, and
 * next_FUNCTION() as the way to the one that it hides. A name of its own keeps
 * it clear of the C library's prototypes and 64-bit time redirections.
 * The way is found at start-up where it can be: the search takes a lock, which
 * is not safe in a signal handler or after a fork.
 */
#define INTERPOSE(symbol, result, function, parameters)                        \
	INTERPOSE_BY(objects_global_symbol(symbol), hook_next_symbol(symbol),  \
		     symbol, result, function, parameters)

/* For a function that sanitizers and allocators call as they start. */
#define INTERPOSE_EARLY(symbol, result, function, parameters)                  \
	INTERPOSE_BY(elf_next_symbol(symbol, symbol),                          \
		     elf_next_symbol(symbol, symbol), symbol, result,          \
		     function, parameters)

#define INTERPOSE_BY(find_at_start, find_later, symbol, result, function,      \
		     parameters)                                               \
	HOOK_EXPORT result function parameters __asm__(symbol);                \
	static _Atomic(void *) found_##function;                               \
	static __typeof__(&(function)) next_##function(void)                   \
	{                                                                      \
		if (!found_##function)                                         \
			found_##function = (find_later);                       \
		return found_##function;                                       \
	}                                                                      \
	__attribute__((constructor)) static void find_next_##function(void)    \
	{                                                                      \
		found_##function = (find_at_start);                            \
	}                                                                      \
	HOOK_EXPORT result function parameters

/* A function of libwayland for which dlsym() also gives the hook's. */
struct stand_in {
	const char *symbol;
	void *function;
};

REGISTRY_DECLARE(stand_ins, struct stand_in);
#define STAND_IN(symbol, function)                                             \
	static const struct stand_in for_##function = { symbol, function };    \
	REGISTRY_ADD(stand_ins, struct stand_in, for_##function)
