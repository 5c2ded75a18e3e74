/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/driver.h"

#include <pthread.h>

#include "capture/hook/module.h"

struct driver driver;

static void
load_functions(void)
{
#define LOAD(result, name, parameters) driver.name = hook_gl_symbol(#name);
	DRIVER_FUNCTIONS(LOAD)
#undef LOAD
}

void
driver_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_functions);
}
