/* SPDX-License-Identifier: MIT */
/* As much of Wayland as Mesa, Qt and GStreamer need. The rest is ignored. */
#include <string.h>

#include "capture/clock.h"
#include "presentation-time-server.h"
#include "tests/display/compositor/compositor.h"
#include "xdg-shell-server.h"

static struct content pending;
static struct content *committed_content;
static struct wl_resource *attached_buffer;
static clockid_t presentation_clock;
static int32_t output_refresh_mhz;

void
content_init(struct content *content)
{
	content->frame = -1;
	wl_list_init(&content->callbacks);
	wl_list_init(&content->feedbacks);
}

void
content_replace(struct content *to, struct content *from)
{
	struct wl_resource *feedback;
	struct wl_resource *next;

	if (from->frame >= 0) {
		wl_resource_for_each_safe(feedback, next, &to->feedbacks)
		{
			wp_presentation_feedback_send_discarded(feedback);
			wl_resource_destroy(feedback);
		}
		to->frame = from->frame;
		to->commit_ns = from->commit_ns;
	}
	wl_list_insert_list(to->callbacks.prev, &from->callbacks);
	wl_list_insert_list(to->feedbacks.prev, &from->feedbacks);
	content_init(from);
}

static void
commit(void)
{
	static int64_t frames;

	if (attached_buffer) {
		pending.frame = frames++;
		pending.commit_ns = clock_now_ns();
		wl_buffer_send_release(attached_buffer);
		attached_buffer = NULL;
	}
	content_replace(committed_content, &pending);
}

static void
unlink_resource(struct wl_resource *resource)
{
	wl_list_remove(wl_resource_get_link(resource));
}

static int dispatch(const void *implementation, void *target, uint32_t opcode,
		    const struct wl_message *message,
		    union wl_argument *arguments);

static struct wl_resource *
create_resource(struct wl_client *client, const struct wl_interface *interface,
		int version, uint32_t id)
{
	struct wl_resource *resource =
		wl_resource_create(client, interface, version, id);

	wl_list_init(wl_resource_get_link(resource));
	wl_resource_set_dispatcher(resource, dispatch, interface, NULL,
				   unlink_resource);
	return resource;
}

/** The object that the request makes, or NULL. */
static struct wl_resource *
create_new_id(struct wl_resource *parent, const struct wl_message *message,
	      const union wl_argument *arguments)
{
	size_t index = 0;

	for (const char *type = message->signature; *type; type++) {
		if (*type == 'n')
			return create_resource(wl_resource_get_client(parent),
					       message->types[index],
					       wl_resource_get_version(parent),
					       arguments[index].n);
		index += *type >= 'a';
	}
	return NULL;
}

static void
configure(struct wl_resource *xdg_surface, struct wl_resource *toplevel)
{
	struct wl_array no_states;

	wl_array_init(&no_states);
	xdg_toplevel_send_configure(toplevel, 0, 0, &no_states);
	xdg_surface_send_configure(xdg_surface, 1);
}

static int
dispatch(const void *implementation, void *target, uint32_t opcode,
	 const struct wl_message *message, union wl_argument *arguments)
{
	struct wl_resource *made = create_new_id(target, message, arguments);
	const char *request = message->name;

	if (strcmp(request, "destroy") == 0)
		wl_resource_destroy(target);
	else if (strcmp(request, "attach") == 0)
		attached_buffer = (struct wl_resource *)arguments[0].o;
	else if (strcmp(request, "commit") == 0)
		commit();
	else if (strcmp(request, "frame") == 0)
		wl_list_insert(pending.callbacks.prev,
			       wl_resource_get_link(made));
	else if (strcmp(request, "feedback") == 0)
		wl_list_insert(pending.feedbacks.prev,
			       wl_resource_get_link(made));
	else if (strcmp(request, "get_toplevel") == 0)
		configure(target, made);
	return 0;
}

static void
describe_output(struct wl_resource *output)
{
	wl_output_send_geometry(output, 0, 0, 152, 91, 0, "stand-in", "panel",
				0);
	wl_output_send_mode(output, WL_OUTPUT_MODE_CURRENT, 800, 480,
			    output_refresh_mhz);
	if (wl_resource_get_version(output) >= WL_OUTPUT_DONE_SINCE_VERSION)
		wl_output_send_done(output);
}

static void
bind_global(struct wl_client *client, void *interface, uint32_t version,
	    uint32_t id)
{
	struct wl_resource *resource =
		create_resource(client, interface, (int)version, id);

	if (interface == &wp_presentation_interface)
		wp_presentation_send_clock_id(resource,
					      (uint32_t)presentation_clock);
	else if (interface == &wl_output_interface)
		describe_output(resource);
}

static void
offer(struct wl_display *display, const struct wl_interface *interface,
      int version)
{
	wl_global_create(display, interface, version, (void *)interface,
			 bind_global);
}

void
protocol_init(struct wl_display *display, clockid_t clock, int32_t refresh_mhz,
	      struct content *committed)
{
	content_init(&pending);
	committed_content = committed;
	presentation_clock = clock;
	output_refresh_mhz = refresh_mhz;

	wl_display_init_shm(display);
	offer(display, &wl_compositor_interface, 4);
	offer(display, &wl_subcompositor_interface, 1);
	offer(display, &wl_seat_interface, 7);
	offer(display, &wl_output_interface, 2);
	offer(display, &xdg_wm_base_interface, 1);
	if (clock >= 0)
		offer(display, &wp_presentation_interface, 1);
}
