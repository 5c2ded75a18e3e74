/* SPDX-License-Identifier: MIT */
#include "capture/recorder/client-frames.h"

#include "capture/recorder/child.h"
#include "capture/recorder/inspect.h"

/* A client that has the hook reports within this, if the hook sees it draw. */
#define JOINING_NS (500 * NS_PER_MS)
/* The onlooker numbers its surfaces from 1, perhaps in the same process. */
#define OWN_KEYS (UINT32_C(1) << 31)

static uint32_t
key_of(const struct recorded_stream *client)
{
	return OWN_KEYS | client->stream->id << RING_KEY_KIND_BITS |
	       VPD_STREAM_SURFACE;
}

/* NULL before its first frame, and once the process has gone. */
static struct recorded_process *
owner_of(const struct collector *collector,
	 const struct recorded_stream *client)
{
	for (size_t i = 0; i < collector->process_count; i++) {
		struct recorded_process *process = collector->processes[i];

		if (process->pid == client->client.pid &&
		    process->instance == 0 &&
		    process_stream(process, key_of(client)))
			return process;
	}
	return NULL;
}

static bool
draws_under_hook(const struct collector *collector, pid_t pid)
{
	for (size_t i = 0; i < collector->process_count; i++) {
		const struct recorded_process *process =
			collector->processes[i];

		if (process->pid == pid && process->instance != 0 &&
		    process_has_drawn(process))
			return true;
	}
	return false;
}

/*
 * The pid means nothing if the compositor has a pid namespace of its own. A
 * client on a socket pair has the pid of the compositor, which made the pair.
 */
static void
meet(struct recorded_stream *client, pid_t compositor, int64_t time_ns)
{
	struct client_frames *frames = &client->client;
	const double pid = vpd_stream_number(client->stream, VPD_KEY_PID, 0);
	const double by_itself =
		vpd_stream_number(client->stream, VPD_KEY_COMPOSITOR_PID, 0);

	frames->state = CLIENT_LEFT_ALONE;
	if (!(pid > 0 && pid <= INT32_MAX) || (pid_t)pid == compositor ||
	    !(by_itself > 0 && by_itself <= INT32_MAX) ||
	    (pid_t)by_itself != compositor || !process_start_ns((pid_t)pid))
		return;
	frames->state = CLIENT_WATCHED;
	frames->pid = (pid_t)pid;
	frames->from_ns = process_maps(frames->pid, "/" HOOK_NAME)
				  ? time_ns + JOINING_NS
				  : time_ns;
}

static void
describe(const struct recorded_process *owner,
	 const struct recorded_stream *client)
{
	const struct recorded_stream *surface =
		process_stream(owner, key_of(client));
	const struct vpd_stream *from = client->stream;

	if (!surface)
		return;
	for (size_t i = 0; i < from->property_count; i++)
		vpd_stream_set(surface->stream, from->properties[i].key, "%s",
			       from->properties[i].value);
	vpd_stream_set(surface->stream, VPD_KEY_SEEN_BY, "compositor");
}

static struct recorded_process *
follow(struct collector *collector, const struct client_frames *frames,
       int64_t time_ns)
{
	if (collector->process_count >= COLLECTOR_MAX_RINGS) {
		batch_note_loss(
			collector->batch, time_ns,
			"The limit of %u recorded processes was reached, so pid %d is not recorded.",
			COLLECTOR_MAX_RINGS, (int)frames->pid);
		return NULL;
	}
	return collector_follow(collector, frames->pid);
}

/* Nothing says which thread draws, so the main one stands for it. */
static void
add_frame(struct collector *collector, struct recorded_stream *client,
	  const struct client_event *event)
{
	struct client_frames *frames = &client->client;
	const bool is_first = frames->last_ns == 0;
	struct recorded_process *owner =
		is_first ? follow(collector, frames, event->time_ns)
			 : owner_of(collector, client);
	struct hook_row row;

	if (!owner) {
		frames->state = CLIENT_LEFT_ALONE;
		return;
	}
	if (is_first)
		frames->skipped = event->frame;
	hook_row_init(&row, VPD_TABLE_FRAMES, key_of(client), event->time_ns);
	hook_row_add(&row, VPD_FRAME, event->frame - frames->skipped);
	hook_row_add(&row, VPD_TID, frames->pid);
	if (!is_first && event->frame == frames->next_commit)
		hook_row_add(&row, VPD_ELAPSED,
			     event->time_ns - frames->last_ns);
	collector_take_row(collector, owner, frames->pid, &row, event->time_ns);
	if (is_first) {
		describe(owner, client);
		vpd_recording_not_measured(
			collector->batch,
			"Each frame's CPU time and display time, for some clients",
			"only their compositor saw their frames, and its frame callbacks stand for vblanks",
			"start them with " HOOK_NAME " in LD_PRELOAD");
	}
	frames->last_ns = event->time_ns;
}

static void
add_display_time(struct collector *collector, struct recorded_stream *client,
		 const struct client_event *event)
{
	struct client_frames *frames = &client->client;
	struct recorded_process *owner = owner_of(collector, client);
	const int64_t frame = event->frame - frames->skipped;
	struct hook_row row;

	if (!owner || frame < frames->shown)
		return;
	frames->shown = frame + 1;
	hook_row_init(&row, VPD_TABLE_PRESENTS, key_of(client), event->time_ns);
	hook_row_add(&row, VPD_FRAME, frame);
	hook_row_add(&row, VPD_KIND, VPD_PRESENT_CALLBACK);
	collector_take_row(collector, owner, frames->pid, &row, event->time_ns);
}

void
client_frames_add(struct collector *collector, pid_t compositor,
		  struct recorded_stream *client,
		  const struct client_event *event)
{
	struct client_frames *frames = &client->client;
	const bool has_picture = !(event->flags & VPD_CLIENT_NO_PICTURE);

	if (frames->state == CLIENT_NEW)
		meet(client, compositor, event->time_ns);
	if (frames->state == CLIENT_WATCHED &&
	    draws_under_hook(collector, frames->pid))
		client_frames_end(collector, client, frames->last_ns + 1);
	if (frames->state != CLIENT_WATCHED || event->frame < 0 ||
	    event->time_ns < MAX(frames->from_ns, frames->last_ns))
		return;
	if (event->kind == VPD_CLIENT_CALLBACK && has_picture)
		add_display_time(collector, client, event);
	if (event->kind != VPD_CLIENT_COMMIT)
		return;
	if (has_picture)
		add_frame(collector, client, event);
	else
		frames->skipped++;
	frames->next_commit = event->frame + 1;
}

void
client_frames_end(struct collector *collector, struct recorded_stream *client,
		  int64_t time_ns)
{
	struct recorded_process *owner = client->client.state == CLIENT_WATCHED
						 ? owner_of(collector, client)
						 : NULL;
	struct hook_row row;

	client->client.state = CLIENT_LEFT_ALONE;
	if (!owner)
		return;
	/* It may have turned out to be a cursor. */
	describe(owner, client);
	hook_row_init(&row, VPD_TABLE_EVENTS, 0, time_ns);
	hook_row_add(&row, VPD_KIND, VPD_EVENT_CLOSED);
	hook_row_add(&row, VPD_STREAM, key_of(client));
	collector_take_row(collector, owner, owner->pid, &row, time_ns);
}
