/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/driver.h"

#include <stdatomic.h>

#include "capture/hook/module.h"

struct driver driver;

/* Threads that race here find the same functions. */
void
driver_load(void)
{
	static atomic_bool is_loaded;

	if (is_loaded)
		return;
#define LOAD(result, name, parameters) driver.name = hook_gl_symbol(#name);
	DRIVER_FUNCTIONS(LOAD)
#undef LOAD
	is_loaded = true;
}

void
driver_describe(uint32_t key)
{
	if (!driver.glGetString)
		return;
	hook_emit_property(key, VPD_KEY_RENDERER,
			   driver.glGetString(GL_RENDERER));
	hook_emit_property(key, "gl_version", driver.glGetString(GL_VERSION));
}

bool
driver_finish(void)
{
	if (driver.glFinish)
		driver.glFinish();
	return driver.glFinish != NULL;
}
