/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/apis/api.h"

#define SURFACES_MAX 256
#define SURFACE_SLOTS 16

struct slow_call {
	const char *name;
	int64_t length_ns;
	uint32_t program;
};

/* Never freed, so that a thread may outlive the surface that it points to. */
struct surface {
	struct hook_surface public; /* its key is 0 until the first swap */
	const struct drawing_api *api;
	enum surface_type type;
	void *config;
	int swap_interval;
	int width;
	int height;

	/* The start of the frame. */
	int64_t start_ns;
	uint32_t thread_serial;
	int64_t totals[TOTAL_COUNT];

	struct work work; /* set aside while the thread draws elsewhere */
	struct slow_call slowest;
	struct {
		const struct hook_module *module;
		void *value;
	} slots[SURFACE_SLOTS];
};

/** Offers a call to each frame that this thread is in the middle of. */
void surfaces_note_call(const struct slow_call *call);

/** Its next swap begins another, from frame 0. */
void surface_end_stream(struct surface *surface);

void surfaces_forget_streams(void);

/** The platform that the recording calls `name`, which may be NULL. */
enum hook_platform platform_named(const char *name);

/* Only a swap may follow these two: it sets the API's error state anew. */
void surface_describe(const struct surface *surface);
void surface_describe_size(struct surface *surface);

void describe_number(uint32_t key, const char *name, int value);
