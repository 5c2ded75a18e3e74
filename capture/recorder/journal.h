/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/threads.h"
#include "vpd/recording.h"

struct journal_entry;

/** The last few rounds of looks, until it is clear whether they matter. */
struct journal {
	pid_t drawer;
	struct journal_entry *entries;
	size_t count;
	size_t capacity;
	int64_t written_ns; /* the time of the last round that was kept */
	int64_t opened_ns;  /* and of the last that was kept whole */
};

/**
 * An entry that is not `is_news` is written only where kept rounds begin, and
 * once a second after that.
 */
void journal_add(struct journal *journal, const struct thread *thread,
		 bool is_news, int64_t since_ns, int64_t now_ns);

/** Moves the rounds from `from_ns` on to VPD_TABLE_THREADS. */
void journal_keep(struct journal *journal, struct vpd_recording *batch,
		  int64_t from_ns);

void journal_forget(struct journal *journal, int64_t before_ns);
void journal_finish(struct journal *journal);
