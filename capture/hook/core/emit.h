/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "vpd/counter.h"
#include "vpd/schema.h"

/*
 * The hook's way out: rows of any table, written to the calling thread's
 * ring. Nothing here blocks, prints or changes errno, and once a thread has
 * its ring, nothing makes a system call.
 *
 * A stream is named by a key, a number from 1 that is never used twice in a
 * process. Key 0 is the system. The recorder adds the process and pid
 * properties to a stream, and PID to rows of the system that lack it.
 */

enum hook_mode {
	HOOK_MODE_COUNTERS = 1 << 0,
	HOOK_MODE_CALLS = 1 << 1,
	HOOK_MODE_PER_DRAW = 1 << 2,
	HOOK_MODE_FENCES = 1 << 3,
	HOOK_MODE_PASSIVE = 1 << 4,
	HOOK_MODE_SYNC = 1 << 5, /* wait for the GPU at the end of each frame */
	HOOK_MODE_FINISH_FRAMES = 1 << 6, /* glFinish ends a frame */
};

enum hook_phase {
	HOOK_PHASE_BEFORE_GL = 1,
	HOOK_PHASE_DRAWING = 2,
	HOOK_PHASE_IN_SWAP = 3,
};

#define HOOK_ROW_CELLS 64

struct hook_row {
	enum vpd_table_kind table;
	uint32_t key;
	uint32_t count;
	uint32_t ids[HOOK_ROW_CELLS];
	union {
		int64_t number;
		const char *text; /* must live until hook_emit_row() */
	} cells[HOOK_ROW_CELLS];
	uint64_t text_cells; /* bit n: cell n is text */
};

static inline void
hook_row_add(struct hook_row *row, uint32_t id, int64_t value)
{
	if (row->count == HOOK_ROW_CELLS)
		return;
	row->ids[row->count] = id;
	row->cells[row->count++].number = value;
}

static inline void
hook_row_add_text(struct hook_row *row, uint32_t id, const char *text)
{
	if (row->count == HOOK_ROW_CELLS || !text)
		return;
	row->text_cells |= UINT64_C(1) << row->count;
	row->ids[row->count] = id;
	row->cells[row->count++].text = text;
}

static inline void
hook_row_init(struct hook_row *row, enum vpd_table_kind table, uint32_t key,
	      int64_t time_ns)
{
	row->table = table;
	row->key = key;
	row->count = 0;
	row->text_cells = 0;
	hook_row_add(row, VPD_TIME, time_ns);
}

/** Whether a recorder listens. If not, the hook only passes calls on. */
bool hook_is_recording(void);

/** Whether one listens or may come. Rows are dropped until it does. */
bool hook_is_following(void);

/* What the process's system call filters leave to the hook. */
enum hook_ability {
	HOOK_CAN_RECORD = 1 << 0,
	HOOK_CAN_MAKE_RINGS = 1 << 1,
	HOOK_CAN_READ_USAGE = 1 << 2,
	HOOK_CAN_DO_ALL = (1 << 3) - 1,
};

unsigned int hook_abilities(void);
void hook_set_abilities(unsigned int abilities);

static inline bool
hook_can_read_usage(void)
{
	return hook_abilities() & HOOK_CAN_READ_USAGE;
}

/** Ends the recording of this process. Each thread then closes its ring. */
void hook_stop(void);

/** Makes this thread's ring now, and not at its first row. */
void hook_prepare_ring(void);

/** In the child, which has its parent's ring and may be halfway into a row. */
void emit_after_fork(void);

/** This thread jumps away, perhaps from the middle of a row. */
void emit_after_jump(void);

/* For rejoin.c. The first two are called under hook_lock(). */
void emit_begin_session(int64_t now_ns);
/** False if this thread's recorder was no longer the current one. */
bool emit_end_session(void);
void emit_close_ring(void);
bool emit_ring_is_abandoned(void);
uint32_t emit_bytes_read(void);

/** The hook_mode flags that the environment asks for. */
unsigned int hook_modes(void);

/** A new key for a surface or client stream. */
uint32_t hook_new_stream(enum vpd_stream_kind kind);

/** False for key 0, and for a stream that an earlier recorder had. */
bool hook_stream_is_current(uint32_t key);

void hook_emit_row(const struct hook_row *row);
void hook_emit_property(uint32_t key, const char *name, const char *value);
void hook_emit_not_measured(const char *what, const char *why, const char *fix);

/** As hook_emit_not_measured(), where frames go unrecorded: no gate passes. */
void hook_emit_loss(int64_t now_ns, const char *what, const char *why,
		    const char *fix);

/** A stream's last row, after which the recorder forgets it. Ignores key 0. */
void hook_emit_closed(uint32_t key);

/** Tells the recorder where this thread is in its frame, and since when. */
void hook_set_phase(uint32_t key, enum hook_phase phase, int64_t since_ns);
