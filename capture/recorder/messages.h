/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"
#include "capture/recorder/family.h"
#include "capture/recorder/recorder.h"

/* What the recorder tells the user. All of it goes to stderr. */

/** Prints "vivscope: " and one line. */
void message(const char *format, ...) PRINTF_LIKE(1, 2);

/** Redraws the status line, if stderr is a terminal that may be written to. */
void message_status(int64_t elapsed_ns, uint64_t frames, double fps,
		    uint64_t bytes);
void message_clear_status(void);

/** Names the modes that disturb, and tells how other programs can join. */
void message_opening(const struct recorder_options *options, const char *hook);

/** Says where the last file of this name went, if there was one. */
void message_moved_aside(const struct store *store);

/** Tells of a file's first loss and of every lost save, and counts them. */
void message_loss(const struct store *store, const struct writer_status *status,
		  uint64_t *announced);

/** The likely reason why no frame was kept. To be freed. */
char *explain_no_frames(const struct recorder_options *options,
			const struct collector *collector,
			const struct listener *listener,
			const struct family *family, int wait_status);
