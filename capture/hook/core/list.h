/* SPDX-License-Identifier: MIT */
#pragma once

/* Lists of structs that are linked through a member called `next`. */

#define LIST_PUSH(head, item) ((item)->next = (head), (head) = (item))

/** The item must be in the list. */
#define LIST_UNLINK(head, item)                                                \
	do {                                                                   \
		__typeof__(head) *own_link = &(head);                          \
                                                                               \
		while (*own_link != (item))                                    \
			own_link = &(*own_link)->next;                         \
		*own_link = (item)->next;                                      \
	} while (0)
