/* SPDX-License-Identifier: MIT */
#include "tests/hook/functions.h"

void
linked_functions(struct functions *functions)
{
#define TAKE(name) functions->name = name;
	CLIENT_FUNCTIONS(TAKE)
}
