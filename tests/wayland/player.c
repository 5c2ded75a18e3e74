/* SPDX-License-Identifier: MIT */
/*
 * player LOG [ACTION MS]...
 *
 * Plays a test picture at 30 fps on GStreamer's waylandsink. The actions hold
 * up the streaming thread, as a slow decoder or source would.
 */
#include <semaphore.h>

#include "tests/hook/check.h"
#include "tests/wayland/episodes.h"

#define PICTURES_APART 30
#define STATE_NULL 1
#define STATE_PLAYING 4

/* These few save the tests GStreamer's development packages. */
void gst_init(int *argc, char ***argv);
void *gst_parse_launch(const char *description, void **error);
void *gst_bin_get_by_name(void *bin, const char *name);
int gst_element_set_state(void *element, int state);
unsigned long g_signal_connect_data(void *instance, const char *signal,
				    void (*handler)(void), void *data,
				    void *destroy, int flags);

static sem_t played;

static void
on_picture(void)
{
	static int pictures;

	if (++pictures % PICTURES_APART == 0 && episodes_play_next() < 0)
		sem_post(&played);
}

int
main(int argc, char **argv)
{
	void *pipeline;

	episodes_init(argc - 1, &argv[1]);
	sem_init(&played, 0, 0);
	gst_init(NULL, NULL);
	pipeline = gst_parse_launch(
		"videotestsrc ! video/x-raw,format=BGRx,width=96,height=64,framerate=30/1 ! identity name=decoder ! waylandsink",
		NULL);
	CHECK(pipeline);
	g_signal_connect_data(gst_bin_get_by_name(pipeline, "decoder"),
			      "handoff", on_picture, NULL, NULL, 0);
	CHECK(gst_element_set_state(pipeline, STATE_PLAYING));
	sem_wait(&played);
	gst_element_set_state(pipeline, STATE_NULL);
	return 0;
}
