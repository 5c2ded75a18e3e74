/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/util.h"

/* Every threshold of the diagnosis. PERIODS are the display's. */

/* --- The GPU --- */

/* Polls further apart than both of these say nothing of the time between. */
#define GPU_POLL_GAP_NS (60 * NS_PER_MS)
#define GPU_POLL_GAP_PERIODS 4
/* A longer interval does not say where in it the work lay. */
#define GPU_PLACED_ROW_NS (200 * NS_PER_MS)
/* Readings that cover less of a recording do not speak for all of it. */
#define GPU_WELL_COVERED_SHARE 0.8
/* Counters that are read one after another disagree a little. */
#define GPU_HIGHEST_PERCENT 102.0
/* An estimated job includes the submission and the waiter's wake-up. */
#define JOB_ERROR_SHARE 0.1
#define JOB_ERROR_NS 500e3
/* Polls this frequent can time one job. */
#define FINE_POLL_PERIOD_NS (10 * NS_PER_MS)
/* Readings must cover this much of a stretch to say anything of it. */
#define GPU_LEAST_COVERED_SHARE 0.5
/* With more work of doubtful owner, a stretch is not split by process. */
#define JOB_AMBIGUOUS_SHARE 0.5
/* Polls may miss a job that is shorter than the longest gap. */
#define JOB_UNRESOLVED_BLURS 3
/* Fences that signal this close together came from one interrupt. */
#define ONE_INTERRUPT_NS 50e3
/* Less work that no process claims may be an error of the estimates. */
#define UNCLAIMED_PERCENT 3.0
/* The bus limits a GPU that it holds up this often. */
#define MEMORY_STALL_PERCENT 30.0
/* Texturing limits it with few instructions a load, or some and few hits. */
#define POOR_HIT_PERCENT 70.0
#define FEW_ALU_PER_LOAD 1.0
#define SOME_ALU_PER_LOAD 4.0
/* Vertices and pixels share the shader cores, so their instructions compare. */
#define DOMINANT_FACTOR 2.0
/* Of the busy time: a unit that limits the GPU, and one that waits. */
#define UNIT_LOADED_SHARE 0.7
#define UNIT_SLACK_SHARE 0.3
/* No stage limits a GPU that works less. */
#define LEAST_BUSY_PERCENT 10.0
/* One count of cycles below this share of another is no rounding. */
#define FEWER_CYCLES_SHARE 0.99
/* With less idle than this, the clock may have stopped instead of counting. */
#define NEVER_IDLE_SHARE 0.05

/* --- Frames --- */

/* For a surface whose display is not known. */
#define NOMINAL_HZ 60.0
/* A shorter sleep is no sign that a frame waited for anything. */
#define WAITED_MS 0.5
/* A habit of a surface is judged by this many frames from all over its run. */
#define HABIT_FRAMES 255U
/* A GPU at work for this share of a wait is what was waited for. */
#define GPU_AT_WORK_SHARE 0.5
/* A GPU this busy never rests, and so sets a steady pace of its own. */
#define GPU_SATURATED_SHARE 0.93
/* Polls read a GPU that is still on one job at least this busy. */
#define NEVER_RESTED_SHARE 0.8
/* A change of the GPU's power is seen this much later at most. */
#define POWER_SEEN_NS (12 * NS_PER_MS)

/* --- The grid of vblanks --- */

/* How far from the grid a thread wakes on a busy board. */
#define GRID_TOLERANCE_PERIODS 0.12
/* How well the grid's own phase is known. */
#define GRID_ERROR_PERIODS 0.05
/* A tick this early still belongs to the next grid line. */
#define EARLY_PERIODS 0.25
/* A grid needs this share of the intervals to fit it... */
#define GRID_FIT_SHARE 0.6
/* ...from this share of the frames, and at least this many. */
#define GRID_COVERAGE_SHARE 0.1
#define GRID_INTERVALS 5U
/* Below 4 fps, whole periods can no longer be told from any other time. */
#define GRID_DIVISORS 16U
/* The rates to which a wrong pixel clock takes a 50 to 70 Hz panel. */
#define LOWEST_PANEL_HZ 47.0
#define HIGHEST_PANEL_HZ 76.0
#define FASTEST_PANEL_HZ 370.0
/* How far a panel runs from its mode: 54.3 for 60.3 Hz has been reported. */
#define CLAIM_TOLERANCE_SHARE 0.12
/* Covers 59.94 and 60 Hz, and leaves out timers of 16 and 17 ms. */
#define STANDARD_TOLERANCE_SHARE 0.01
/* Two measurements of one crystal agree this well. */
#define SAME_CLOCK_SHARE 0.0004
/* A swap's return this soon after a vblank was not for it. */
#define PROMPT_PERIODS 0.005
/* A timer's intervals agree in this share of the frames. */
#define TIMER_FIT_SHARE 0.8
/* The share of its error by which each tick moves the grid. */
#define GRID_FOLLOW_GAIN 0.2
/* A thread can wake late but never early, so early ticks say the most. */
#define GRID_EARLY_GAIN 0.5
#define GRID_LATE_GAIN 0.04
/* Wide enough for a late tick's long interval and the short one after it. */
#define CLUSTER_PERIODS 0.3
/* This many ticks start a new grid, unless the old returns this soon. */
#define LOCK_TICKS 3U
#define RETURN_TICKS 24U
/* Over this many ticks, steady work strays this much more than over one. */
#define WANDER_TICKS 32U
#define WANDER_RATIO 3.0
#define WANDER_FLOOR_MS 0.4
/* A tick can hit a line by chance. That shows within this many frames. */
#define SETTLING_FRAMES 4U
/* The share of frames that may seem to be shown sooner than any can be. */
#define LEAST_LATENCY_QUANTILE 0.02
/* A queue is as deep as this share of the frames that drained it show. */
#define DEPTH_VOTES_SHARE 0.1
/* Usual GPU work that nothing measured is taken to be shorter than this. */
#define HIDDEN_PERIODS 0.35

/* Weston's repaint-window, unless weston.ini sets it. */
#define WESTON_WINDOW_MS 7.0
/* A cycle with more than this left for its repaint may be a client's 30 fps. */
#define WESTON_REPAINT_MS 6.0

/* --- Gaps --- */

/* A frame no longer than this leaves no vblank out, so it holds no gap. */
#define GAP_PERIODS 1.25
/* Steady frames further apart follow a clock, and are no animation. */
#define SPARSE_MS 65.0
/* This many long sleeps in a row are a habit, as of a blinking cursor. */
#define SPARSE_FRAMES 4U
/* Frames pace themselves if their intervals agree this well. */
#define SELF_PACED_SHARE 0.15
/* A player's rate is this close to 24, 25 or 30 fps, or their NTSC kin. */
#define VIDEO_TOLERANCE_SHARE 0.015
/* Work that leads to no frame is a freeze once a user would notice it. */
#define NOTICED_NS (250 * NS_PER_MS)
/* A program may take this long from its last frame to a normal exit. */
#define TEARDOWN_NS NS_PER_S
/* The rows of the frames just before a recording's end may not be in it. */
#define LAST_FRAMES_PERIODS 4.0
/* Less is too short to tell a compositor at rest from one that is late. */
#define LEAST_PAUSE_NS (100 * NS_PER_MS)

/* --- Phases --- */

/* A pace is steady after this many frames, or after a few that take 1 s. */
#define STEADY_FRAMES 15U
#define FEW_FRAMES 5U
#define STEADY_NS NS_PER_S
/* This many frames in a row at another pace end a stretch. */
#define BREAK_FRAMES 8
/* Frames that steadily take this share of their budget overrun it. */
#define OVERLOADED_SHARE 1.08
#define OVERLOADED_FRAMES 3U
/* A rate above this share of the target keeps it. */
#define KEPT_RATE_SHARE 0.98
/* Frames shorter than this do not wait for the display. */
#define FAST_PERIODS 0.8
/* Two rates this close are the same: 59.94 Hz over 30 fps is two vblanks. */
#define SAME_RATE_SHARE 0.05
/* With no grid, a stall adds this share to a frame, and most of a period. */
#define LONG_SHARE 0.75
#define LONG_PERIODS 0.9
/* With fewer frames, the lack of a stall means nothing. */
#define FEWEST_FRAMES 10U

/* --- Blame --- */

/* The usual frame is the median of this many, among as many neighbours. */
#define USUAL_SAMPLES 31U
#define USUAL_FRAMES 128U
/* Polls of the GPU say little about one frame, so they are read in runs. */
#define USUAL_GPU_RUNS 15U
/* A path reaches no further back, even if no frame waited for the display. */
#define PATH_FRAMES 16U
/* Two other displays of 50 Hz hold a thread no longer than this. */
#define OTHER_SWAPS_MS 42.0
/* A growth this small is jitter. Time that nothing measured is no shorter. */
#define LEAST_MS 1.0
/* A steady path this close to its budget misses it: waking and flips add up. */
#define FULL_SHARE 0.85
/* Of two things that grew, the lesser matters from this share on. */
#define COMPARABLE_SHARE 0.5
/* A clock above this share of its full rate was not lowered. */
#define LOWERED_CLOCK_SHARE 0.9
/* DDR3 seldom delivers more than this share of its peak. */
#define TRAFFIC_LIMIT_SHARE 0.65
/* A figure has changed between two phases if it differs by this share. */
#define CHANGED_SHARE 0.2
/* A process that began to draw this long before a phase may have caused it. */
#define NEWCOMER_NS (800 * NS_PER_MS)
/* Stalls recur if there are this many, and this share keep to one period... */
#define RECURRENCES 4U
#define RECURRING_SHARE 0.75
/* ...to within this share of it. */
#define RECURRENCE_TOLERANCE_SHARE 0.03
/* A timer beats against a display within this share of its own rate. */
#define BEAT_SHARE 0.35

/* --- From one process to another --- */

/* A fault that lost this share of the worst loss can be what caused it. */
#define ROOT_LOSS_SHARE 0.4
/* A smaller share of the verdict's loss is not mentioned beside it. */
#define NOTICEABLE_LOSS_SHARE 0.1
/* A client whose commits are this far apart left out a vblank. */
#define LATE_COMMIT_PERIODS 1.5
/* A client that computes for this share of its answer waited for nothing. */
#define COMPUTING_SHARE 0.85

/* --- Threads --- */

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
