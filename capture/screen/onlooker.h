/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"

/*
 * Makes a surface of each screen whose program has no hook, so that the rest of
 * the recorder follows that program like any other.
 */
struct onlooker;

/** `target` is the process to record, or 0 for whichever owns a screen. */
struct onlooker *onlooker_create(pid_t target);

/** These two accept NULL. */
void onlooker_destroy(struct onlooker *onlooker);
void onlooker_run(struct onlooker *onlooker, struct collector *collector,
		  int64_t now_ns);

/** Why it saw no frame, and what will work. To be freed. */
char *onlooker_explain(const struct onlooker *onlooker);
