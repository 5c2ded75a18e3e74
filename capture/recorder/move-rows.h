/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"

/** Appends the rows and changed properties of `stream`, of `from`, to `copy`.
 */
void copy_stream(struct vpd_recording *to, struct vpd_stream *copy,
		 const struct vpd_recording *from, struct vpd_stream *stream);

/** The same for every stream, which keeps its id. `from` is left without rows.
 */
void move_rows(struct vpd_recording *to, struct vpd_recording *from);
