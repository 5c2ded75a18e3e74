/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/util.h"

/* Threads */

/* The longest scheduler tick, by which a running thread's totals may lag. */
#define THREAD_TICK_NS (10 * NS_PER_MS)
/* Less work than this is a thread's housekeeping, and holds no frame. */
#define THREAD_LEAST_WORK_NS (500 * NS_PER_US)
/* A thread that is still at it this long after a wait was not waited for. */
#define THREAD_RUNS_ON_NS (16 * NS_PER_MS)
/* A wake-up this short, with no frame at either end, leaves a UI at rest. */
#define THREAD_BRIEF_NS (40 * NS_PER_MS)
/* After a handler, a toolkit may wait a period or two before it draws. */
#define THREAD_HAND_OVER_NS (35 * NS_PER_MS)
/* The frames before a stretch that tell the render thread's usual sleep. */
#define THREAD_USUAL_FRAMES 9U
/* The recorder reads a rival's CPU time at most this long after a wait. */
#define THREAD_RIVAL_DELAY_NS (300 * NS_PER_MS)
/* Version 0.1 first looked this long after a swap, and then ever slower. */
#define THREAD_OVERDUE_NS (20 * NS_PER_MS)
#define THREAD_SLOWEST_ROUND_NS (150 * NS_PER_MS)
/* A main thread that always computes this much proves nothing by it. */
#define THREAD_ALWAYS_BUSY_PERCENT 85
/* Of steadily slow frames, the recorder follows a few in about this time. */
#define THREAD_SURVEY_NS (5 * NS_PER_S)
#define THREAD_TWIN_ROWS 6U
/* The recorder lists who has the GPU open at least this often. */
#define GPU_USERS_PASS_NS (7 * NS_PER_S)
/* The recorder takes slower frames than this one by one. */
#define THREAD_LONGEST_RHYTHM_NS (120 * NS_PER_MS)
/* A shorter gap with no rounds may have passed for an ordinary frame. */
#define THREAD_SHORTEST_REST_NS (70 * NS_PER_MS)
