/* SPDX-License-Identifier: MIT */
#include "capture/recorder/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/link.h"
#include "capture/recorder/saves.h"
#include "vpd/alloc.h"
#include "vpd/vpdx.h"

/* Some twenty minutes at 60 fps. */
#define MAX_QUEUED_BYTES (2U << 20)
#define SYNC_INTERVAL_NS (2500 * NS_PER_MS)

struct piece {
	struct piece *next;
	bool is_last;
	size_t size;
	uint8_t bytes[]; /* the file's signature, then the blocks */
};

struct writer {
	pthread_t thread;
	const char *path;
	bool (*write)(struct writer *writer, const struct piece *piece,
		      struct vpd_error *error);
	struct link link;
	struct output output;
	int64_t synced_ns;
	uint64_t max_bytes;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct piece *first;
	struct piece *last;
	size_t queued_bytes;
	bool closing;
	struct writer_status status;
};

static bool
fail_from_errno(const struct writer *writer, struct vpd_error *error)
{
	return vpd_fail(error, "cannot write %s: %s",
			strcmp(writer->path, OUTPUT_STANDARD) == 0
				? "standard output"
				: writer->path,
			strerror(errno));
}

static bool
append(struct writer *writer, const struct piece *piece,
       struct vpd_error *error)
{
	const size_t skip = writer->output.size > 0 ? VPDX_SIGNATURE_BYTES : 0;
	const int64_t now_ns = clock_now_ns();

	if (!output_append(&writer->output, piece->bytes + skip,
			   piece->size - skip))
		return fail_from_errno(writer, error);
	if (now_ns - writer->synced_ns < SYNC_INTERVAL_NS)
		return true;
	writer->synced_ns = now_ns;
	return output_sync(&writer->output) || fail_from_errno(writer, error);
}

/* The save before stays, over the limit or not, until this one is whole. */
static bool
save(struct writer *writer, const struct piece *piece, struct vpd_error *error)
{
	struct output *output = &writer->output;

	if (writer->max_bytes > 0)
		saves_make_room(writer->path, piece->size, writer->max_bytes);
	if (!output_open(output, writer->path, error))
		return false;
	if (!output_append(output, piece->bytes, piece->size) ||
	    !output_sync(output)) {
		fail_from_errno(writer, error);
		output_undo(output);
		return false;
	}
	if (writer->max_bytes > 0)
		saves_make_room(writer->path, 0, writer->max_bytes);
	if (!piece->is_last)
		output_close(output);
	return true;
}

static bool
relay(struct writer *writer, const struct piece *piece, struct vpd_error *error)
{
	link_send(&writer->link,
		  piece->is_last ? LINK_LAST_BLOCKS : LINK_BLOCKS,
		  piece->bytes + VPDX_SIGNATURE_BYTES,
		  piece->size - VPDX_SIGNATURE_BYTES);
	return !writer->link.is_lost || fail_from_errno(writer, error);
}

static struct piece *
wait_for_piece(struct writer *writer)
{
	struct piece *piece;

	pthread_mutex_lock(&writer->lock);
	while (!writer->first && !writer->closing)
		pthread_cond_wait(&writer->changed, &writer->lock);
	piece = writer->first;
	if (piece) {
		writer->first = piece->next;
		writer->queued_bytes -= piece->size;
	}
	pthread_mutex_unlock(&writer->lock);
	return piece;
}

static void *
write_pieces(void *data)
{
	struct writer *writer = data;
	struct piece *piece;

	while ((piece = wait_for_piece(writer))) {
		struct vpd_error error;
		const bool written = writer->write(writer, piece, &error);

		free(piece);
		pthread_mutex_lock(&writer->lock);
		if (!written) {
			writer->status.losses++;
			writer->status.last_error = error;
		}
		pthread_mutex_unlock(&writer->lock);
	}
	return NULL;
}

static struct writer *
start(const struct writer *settings)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	*writer = *settings;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);
	if (pthread_create(&writer->thread, NULL, write_pieces, writer) == 0)
		return writer;
	free(writer);
	return NULL;
}

struct writer *
writer_create_appending(struct output *output)
{
	return start(&(struct writer){
		.path = output->path, .write = append, .output = *output });
}

struct writer *
writer_create_saving(const char *path, uint64_t max_bytes)
{
	return start(&(struct writer){ .path = path,
				       .write = save,
				       .output.fd = -1,
				       .max_bytes = max_bytes });
}

struct writer *
writer_create_relaying(const char *path, int fd)
{
	struct writer settings = { .path = path,
				   .write = relay,
				   .output.fd = -1 };

	link_init(&settings.link, -1, fd);
	return start(&settings);
}

void
writer_submit(struct writer *writer, const uint8_t *blocks, size_t size,
	      bool is_last)
{
	struct piece *piece =
		xcalloc(1, sizeof(*piece) + VPDX_SIGNATURE_BYTES + size);

	piece->is_last = is_last;
	piece->size = VPDX_SIGNATURE_BYTES + size;
	memcpy(piece->bytes, vpdx_signature, VPDX_SIGNATURE_BYTES);
	memcpy(piece->bytes + VPDX_SIGNATURE_BYTES, blocks, size);

	pthread_mutex_lock(&writer->lock);
	if (writer->queued_bytes > MAX_QUEUED_BYTES && !is_last) {
		writer->status.losses++;
		vpd_fail(&writer->status.last_error,
			 "cannot write %s: the %s is too slow", writer->path,
			 writer->write == relay ? "link" : "disk");
		free(piece);
	} else {
		*(writer->first ? &writer->last->next : &writer->first) = piece;
		writer->last = piece;
		writer->queued_bytes += piece->size;
		pthread_cond_signal(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
}

void
writer_get_status(struct writer *writer, struct writer_status *status)
{
	pthread_mutex_lock(&writer->lock);
	*status = writer->status;
	pthread_mutex_unlock(&writer->lock);
}

int
writer_destroy(struct writer *writer, struct writer_status *status)
{
	struct output *output = &writer->output;
	int fd = -1;

	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	pthread_join(writer->thread, NULL);

	*status = writer->status;
	if (output->fd >= 0 && !output_sync(output)) {
		status->losses++;
		fail_from_errno(writer, &status->last_error);
	}
	if (output->fd >= 0 && output->size == 0) {
		output_undo(output);
	} else if (output->is_regular) {
		fd = output->fd;
		output->fd = -1;
	}
	output_close(output);
	free(writer);
	return fd;
}
