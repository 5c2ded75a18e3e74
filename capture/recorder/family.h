/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"
#include "capture/recorder/listener.h"

/** What a process and its descendants are seen to be, hook or no hook. */
struct family;

/** With a root of 0 it has no members. */
struct family *family_create(pid_t root);
void family_destroy(struct family *family);

/**
 * Listens in each new sandbox. While there are no frames, it also looks for the
 * reason; once there are, for a sandbox that hides more. It then reads only one
 * file, unless a process has started.
 */
void family_look(struct family *family, struct listener *listener,
		 const struct collector *collector, bool lacks_frames,
		 int64_t now_ns);

/** Why the hook saw no frames, and what will work. NULL if nothing was seen. */
const char *family_explain(const struct family *family, bool any_has_hook);

/** Whether that is how a program draws, and not that it lacks the hook. */
bool family_blames_calls(const struct family *family);
