/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/profile.h"

#include <stdlib.h>

#include "capture/hook/core/thread.h"
#include "vpd/util.h"

/* Draws of any further programs in one frame are charged to program 0. */
#define FRAME_PROGRAMS_MAX 255

struct tally {
	int64_t count;
	int64_t length_ns;
};

struct gl_profile {
	struct tally calls[ENTRY_COUNT];
	size_t program_count;
	GLuint programs[FRAME_PROGRAMS_MAX + 1];
	struct tally draws[FRAME_PROGRAMS_MAX + 1];
};

static struct gl_profile *
own_profile(void)
{
	if (!hook_thread.profile) {
		hook_thread.profile = calloc(1, sizeof(struct gl_profile));
		thread_end_on_exit();
	}
	return hook_thread.profile;
}

void
profile_add_call(enum entry_id id, int64_t length_ns)
{
	struct gl_profile *profile = own_profile();

	if (!profile)
		return;
	profile->calls[id].count++;
	profile->calls[id].length_ns += length_ns;
}

void
profile_add_draw(GLuint program, int64_t gpu_ns)
{
	struct gl_profile *profile = own_profile();
	size_t i = 0;

	if (!profile)
		return;
	while (i < MIN(profile->program_count, FRAME_PROGRAMS_MAX) &&
	       profile->programs[i] != program)
		i++;
	if (i == profile->program_count)
		profile->programs[profile->program_count++] =
			i < FRAME_PROGRAMS_MAX ? program : 0;
	profile->draws[i].count++;
	profile->draws[i].length_ns += gpu_ns;
}

static void
emit_tally(struct hook_row *row, int64_t frame, uint32_t length_column,
	   struct tally *tally)
{
	hook_row_add(row, VPD_FRAME, frame);
	hook_row_add(row, VPD_COUNT, tally->count);
	hook_row_add(row, length_column, tally->length_ns);
	hook_emit_row(row);
	*tally = (struct tally){ 0 };
}

void
profile_emit(const struct hook_surface *surface, int64_t now_ns)
{
	struct gl_profile *profile = hook_thread.profile;
	struct hook_row row;

	if (!profile)
		return;
	for (enum entry_id id = 0; id < ENTRY_COUNT; id++) {
		if (profile->calls[id].count == 0)
			continue;
		hook_row_init(&row, VPD_TABLE_CALLS, surface->key, now_ns);
		hook_row_add_text(&row, VPD_NAME, entries[id].name);
		emit_tally(&row, surface->frame, VPD_ELAPSED,
			   &profile->calls[id]);
	}
	for (size_t i = 0; i < profile->program_count; i++) {
		hook_row_init(&row, VPD_TABLE_DRAWS, surface->key, now_ns);
		hook_row_add(&row, VPD_PROGRAM, profile->programs[i]);
		emit_tally(&row, surface->frame, VPD_GPU_BUSY,
			   &profile->draws[i]);
	}
	profile->program_count = 0;
}

void
profile_discard(void)
{
	free(hook_thread.profile);
	hook_thread.profile = NULL;
}
