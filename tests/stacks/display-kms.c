/* SPDX-License-Identifier: MIT */
#include "tests/board/client/client.h"
#include "tests/stacks/display.h"

void
log_shown(int64_t time_ns)
{
}

void
display_open(void)
{
	kms_backend.open();
}

void
display_show(void)
{
	gl_draw(100);
	kms_backend.present();
}
