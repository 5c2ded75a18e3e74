/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "capture/hook/module.h"

/*
 * Declares `function` as the hook's definition of `symbol`, and
 * next_FUNCTION() as the way to the one that it hides. A name of its own keeps
 * it clear of the C library's prototypes and 64-bit time redirections.
 * The way is found at start-up where it can be: the search takes a lock, which
 * is not safe in a signal handler or after a fork.
 */
#define INTERPOSE(symbol, result, function, parameters)                        \
	HOOK_EXPORT result function parameters __asm__(symbol);                \
	static __typeof__(&(function)) next_##function(void)                   \
	{                                                                      \
		static _Atomic(void *) next;                                   \
                                                                               \
		if (!next)                                                     \
			next = hook_next_symbol(symbol);                       \
		return next;                                                   \
	}                                                                      \
	__attribute__((constructor)) static void find_next_##function(void)    \
	{                                                                      \
		next_##function();                                             \
	}                                                                      \
	HOOK_EXPORT result function parameters
