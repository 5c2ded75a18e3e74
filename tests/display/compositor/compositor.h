/* SPDX-License-Identifier: MIT */
#pragma once

#include <time.h>
#include <wayland-server.h>

/** What a commit brings. The lists hold resources. */
struct content {
	int64_t frame; /* the count of commits with a buffer, or -1 for none */
	int64_t commit_ns;
	struct wl_list callbacks;
	struct wl_list feedbacks;
};

void content_init(struct content *content);
/** Moves `from` into `to`, whose own frame will then never be shown. */
void content_replace(struct content *to, struct content *from);

/** Offers the globals. Commits of every surface go to `committed`. */
void protocol_init(struct wl_display *display, clockid_t clock,
		   int32_t refresh_mhz, struct content *committed);
