/* SPDX-License-Identifier: MIT */
#include "capture/recorder/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "capture/recorder/collector.h"
#include "capture/recorder/saves.h"
#include "vpd/alloc.h"

#define MAX_HISTORY_BYTES (16U << 20)
/* A save must also hold those that are open. */
#define MAX_ENDED_STREAMS (VPD_MAX_STREAMS / 2)
#define LOSS_NOTE_INTERVAL_NS (10 * NS_PER_S)

struct held_blocks {
	struct held_blocks *next;
	int64_t end_ns;
	size_t ended_streams; /* it has the last full description of each */
	size_t size;
	uint8_t bytes[];
};

struct bytes {
	uint8_t *data;
	size_t size;
};

bool
store_init(struct store *store, const struct store_options *options,
	   struct vpd_error *error)
{
	*store = (struct store){ .options = *options, .output.fd = -1 };
	if (options->relay_fd > 0)
		return true;
	if (options->last_ns > 0 && strcmp(options->path, OUTPUT_STANDARD) == 0)
		return vpd_fail(
			error,
			"--last saves many files, so it cannot write to standard output");
	if (options->last_ns > 0)
		return output_check(options->path, error);
	return output_open(&store->output, options->path, error);
}

void
store_undo(struct store *store)
{
	output_undo(&store->output);
}

bool
store_start(struct store *store)
{
	const struct store_options *options = &store->options;

	if (options->relay_fd > 0)
		store->writer = writer_create_relaying(options->path,
						       options->relay_fd);
	else if (options->last_ns > 0)
		store->writer =
			writer_create_saving(options->path, options->max_bytes);
	else
		store->writer = writer_create_appending(&store->output);
	if (store->writer)
		store->encoder = vpdx_encoder_create(true);
	return store->writer != NULL;
}

static void
put(struct bytes *bytes, const uint8_t *data, size_t size)
{
	bytes->data = xreallocarray(bytes->data, bytes->size + size, 1);
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

static void
put_batch(struct bytes *bytes, struct vpdx_encoder *encoder,
	  struct vpd_recording *batch, unsigned int flags)
{
	size_t size;
	const uint8_t *blocks = vpdx_encode(encoder, batch, flags, &size);

	put(bytes, blocks, size);
	vpd_recording_clear_rows(batch);
}

/* A last block that holds one note, and so has a small and known size. */
static void
put_ending(struct bytes *bytes, char *note, bool frames_lost, int64_t now_ns)
{
	struct vpdx_encoder *encoder = vpdx_encoder_create(true);
	struct vpd_recording *ending = vpd_recording_create();

	vpd_recording_note(ending, now_ns, "%s", note);
	if (frames_lost)
		batch_add_event(ending, VPD_EVENT_LOST, now_ns);
	batch_add_event(ending, VPD_EVENT_STOP, now_ns);
	put_batch(bytes, encoder, ending, VPDX_BLOCK_LAST);
	vpd_recording_destroy(ending);
	vpdx_encoder_destroy(encoder);
	free(note);
}

/* Lost blocks may have held the only description of a stream. */
static void
own_up_to_losses(struct store *store, struct vpd_recording *batch,
		 unsigned int flags, int64_t now_ns)
{
	struct writer_status status;

	writer_get_status(store->writer, &status);
	if (status.losses == store->known_losses)
		return;
	store->known_losses = status.losses;
	for (size_t i = 0; i < batch->stream_count; i++)
		batch->streams[i]->properties_changed = true;
	if (!(flags & VPDX_BLOCK_LAST) && store->loss_noted_ns != 0 &&
	    now_ns - store->loss_noted_ns < LOSS_NOTE_INTERVAL_NS)
		return;
	store->loss_noted_ns = now_ns;
	batch_note_loss(batch, now_ns, "Part of the recording is missing: %s.",
			status.last_error.message);
}

static void
append_to_file(struct store *store, struct vpd_recording *batch,
	       unsigned int flags, int64_t now_ns)
{
	const uint64_t limit = store->options.max_bytes;
	struct bytes blocks = { 0 };

	if (store->full) {
		vpd_recording_clear_rows(batch);
		return;
	}
	own_up_to_losses(store, batch, flags, now_ns);
	put_batch(&blocks, store->encoder, batch,
		  flags | (store->bytes == 0 ? VPDX_BLOCK_FIRST : 0));
	if (limit > 0 && store->bytes + blocks.size + ENDING_BYTES > limit) {
		store->full = true;
		blocks.size = 0;
		put_ending(
			&blocks,
			xasprintf("The recording ended at its limit of %" PRIu64
				  " bytes (--max-size).",
				  limit),
			true, now_ns);
	}
	vpdx_renumber(blocks.data, blocks.size, &store->next_sequence);
	writer_submit(store->writer, blocks.data, blocks.size,
		      store->full || (flags & VPDX_BLOCK_LAST));
	store->bytes += blocks.size;
	free(blocks.data);
}

static void
forget(struct store *store, struct held_blocks **link)
{
	struct held_blocks *held = *link;

	*link = held->next;
	store->bytes -= held->size;
	store->ended_streams -= held->ended_streams;
	store->forgotten_ns = MAX(store->forgotten_ns, held->end_ns);
	free(held);
}

static void
forget_oldest(struct store *store)
{
	store->squeezed_ns = store->oldest->end_ns;
	forget(store, &store->oldest);
}

static bool
holds_frames(const struct vpd_recording *batch)
{
	for (size_t i = 0; i < batch->stream_count; i++) {
		if (vpd_table_rows(vpd_stream_table(batch->streams[i],
						    VPD_TABLE_FRAMES)) > 0)
			return true;
	}
	return false;
}

static size_t
count_ended_streams(const struct vpd_recording *batch)
{
	size_t count = 0;

	for (size_t i = 0; i < batch->stream_count; i++)
		count += batch->streams[i]->ended;
	return count;
}

/* A freeze may outlast the history, so the frames before it are kept too. */
static bool
is_recent(const struct store *store, int64_t end_ns, int64_t now_ns)
{
	const int64_t until_ns =
		end_ns <= store->drawn_ns ? store->drawn_ns : now_ns;

	return end_ns > until_ns - store->options.last_ns;
}

static void
add_to_history(struct store *store, struct vpd_recording *batch, int64_t now_ns)
{
	const uint64_t limit = store->options.max_bytes;
	struct held_blocks **link = &store->oldest;
	size_t size;
	const uint8_t *blocks = vpdx_encode(store->encoder, batch, 0, &size);
	struct held_blocks *held = xcalloc(1, sizeof(*held) + size);

	held->end_ns = now_ns;
	held->ended_streams = count_ended_streams(batch);
	held->size = size;
	memcpy(held->bytes, blocks, size);
	if (holds_frames(batch))
		store->drawn_ns = now_ns;
	vpd_recording_clear_rows(batch);

	while (*link) {
		if (is_recent(store, (*link)->end_ns, now_ns) ||
		    ((*link)->ended_streams > 0 && *link != store->oldest))
			link = &(*link)->next;
		else
			forget(store, link);
	}
	*link = held;
	store->bytes += size;
	store->ended_streams += held->ended_streams;
	while (store->oldest != held &&
	       (store->bytes > MAX_HISTORY_BYTES ||
		store->ended_streams > MAX_ENDED_STREAMS ||
		(limit > 0 && store->bytes > limit)))
		forget_oldest(store);
}

static char *
explain_save(const struct store *store, const char *reason, bool squeezed)
{
	const char *shortened =
		squeezed
			? " For want of room it holds less than --last asks for."
			: "";

	if (!store->oldest || store->forgotten_ns <= store->oldest->end_ns)
		return xasprintf(SAVE_NOTE "%s.%s", reason, shortened);
	return xasprintf(
		SAVE_NOTE
		"%s. It kept the last frames, and left out the %.0f s that follow them.%s",
		reason, s_from_ns(store->forgotten_ns - store->drawn_ns),
		shortened);
}

void
store_add(struct store *store, struct vpd_recording *batch, int64_t now_ns)
{
	if (store->options.last_ns > 0)
		add_to_history(store, batch, now_ns);
	else
		append_to_file(store, batch, 0, now_ns);
}

static void
save_history(struct store *store, struct vpd_recording *batch,
	     const char *reason, bool is_last, int64_t now_ns)
{
	const uint64_t limit = store->options.max_bytes;
	struct bytes file = { 0 };
	uint32_t sequence = 0;
	bool squeezed;

	add_to_history(store, batch, now_ns);
	/* The blocks that first described the system may be long gone. */
	put_batch(&file, store->encoder, batch, VPDX_BLOCK_FIRST);
	if (limit > 0 && file.size > limit / 2)
		file.size = 0;
	while (limit > 0 && store->oldest &&
	       file.size + store->bytes + ENDING_BYTES > limit)
		forget_oldest(store);
	for (const struct held_blocks *held = store->oldest; held;
	     held = held->next)
		put(&file, held->bytes, held->size);
	squeezed = store->squeezed_ns > 0 &&
		   is_recent(store, store->squeezed_ns, now_ns);
	put_ending(&file, explain_save(store, reason, squeezed), squeezed,
		   now_ns);
	vpdx_renumber(file.data, file.size, &sequence);
	writer_submit(store->writer, file.data, file.size, is_last);
	free(file.data);
}

void
store_save(struct store *store, struct vpd_recording *batch, const char *reason,
	   int64_t now_ns)
{
	save_history(store, batch, reason, false, now_ns);
}

int
store_finish(struct store *store, struct vpd_recording *batch,
	     const char *reason, int64_t now_ns, struct writer_status *status)
{
	if (store->options.last_ns > 0) {
		save_history(store, batch, reason, true, now_ns);
	} else {
		batch_add_event(batch, VPD_EVENT_STOP, now_ns);
		append_to_file(store, batch, VPDX_BLOCK_LAST, now_ns);
	}
	return store_close(store, status);
}

int
store_close(struct store *store, struct writer_status *status)
{
	while (store->oldest)
		forget_oldest(store);
	vpdx_encoder_destroy(store->encoder);
	return writer_destroy(store->writer, status);
}
