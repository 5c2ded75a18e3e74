/* SPDX-License-Identifier: MIT */
#include "cli/remote.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/recorder/child.h"
#include "capture/recorder/messages.h"
#include "cli/command.h"
#include "cli/host/remote/binaries.h"
#include "cli/host/remote/deploy.h"
#include "cli/host/remote/job.h"
#include "cli/relay.h"

/** What the board records, on its way to this PC's files. */
struct delivery {
	const struct store_options *options;
	struct store store;
	struct binaries binaries;
	uint64_t frames;
	bool has_begun;
	uint64_t losses_announced;
};

const char *
remote_host_option(void)
{
	if (optarg[0] == '\0' || optarg[0] == '-')
		exit(cli_error(
			"--on takes a host as ssh does, such as root@board or ssh://root@board:2222, not '%s'",
			optarg));
	return optarg;
}

int
relay_main(int (*run)(int argc, char **argv))
{
	(void)run;
	return cli_error("it is the PC's build, and not that of 'make board'");
}

int
relay_recording_fd(void)
{
	return 0;
}

int
remote_run(const char *host, char *const *argv, void (*on_start)(void *data),
	   void *data)
{
	struct vpd_error error;
	int wait_status = 0;
	struct ssh ssh;
	bool has_started, has_ended;

	if (!ssh_init(&ssh, host, false, &error))
		return cli_error("%s", error.message);
	has_started = deploy(&ssh, &error);
	if (has_started && on_start)
		on_start(data);
	has_ended = has_started && job_run(&ssh, &(struct job){ .argv = argv },
					   &wait_status, &error);
	ssh_finish(&ssh);
	return has_ended ? child_exit_status(wait_status)
			 : cli_error("%s", error.message);
}

static void
note_block(const struct vpdx_block_info *block, struct vpd_recording *recording,
	   void *data)
{
	struct delivery *delivery = data;

	(void)block;
	binaries_add(&delivery->binaries, recording);
	for (size_t i = 0; i < recording->stream_count; i++)
		delivery->frames += vpd_table_rows(vpd_stream_table(
			recording->streams[i], VPD_TABLE_FRAMES));
	vpd_recording_clear_rows(recording);
}

/* They are read as they come, since a pipe cannot be read back. */
static void
read_blocks(struct delivery *delivery, const struct link_message *blocks)
{
	struct vpd_recording *recording = vpd_recording_create();
	const int fd = memfd_create("blocks", MFD_CLOEXEC);
	gzFile file = pwrite(fd, blocks->bytes, blocks->size, 0) > 0
			      ? gzdopen(fd, "rb")
			      : NULL;
	struct vpd_error ignored;

	if (file) {
		vpdx_read_blocks(file, recording, note_block, delivery,
				 &ignored);
		gzclose(file);
	} else {
		close(fd);
	}
	vpd_recording_destroy(recording);
}

static void
take_blocks(const struct link_message *blocks, void *data)
{
	struct delivery *delivery = data;
	struct writer_status status;

	if (!delivery->has_begun)
		message_moved_aside(&delivery->store);
	delivery->has_begun = true;
	writer_submit(delivery->store.writer, (const uint8_t *)blocks->bytes,
		      blocks->size, blocks->kind == LINK_LAST_BLOCKS);
	read_blocks(delivery, blocks);
	writer_get_status(delivery->store.writer, &status);
	message_loss(&delivery->store, &status, &delivery->losses_announced);
}

static bool
record(struct ssh *ssh, char *const *argv, struct delivery *delivery,
       struct recorder_result *result, struct vpd_error *error)
{
	const struct job job = { argv, take_blocks, delivery };
	struct store *store = &delivery->store;
	struct writer_status status;
	bool has_ended;

	if (!store_init(store, delivery->options, error))
		return false;
	if (!store_start(store)) {
		store_undo(store);
		return vpd_fail(error, "cannot start a thread");
	}
	has_ended = job_run(ssh, &job, &result->wait_status, error);
	if (has_ended)
		binaries_fetch(&delivery->binaries, ssh);
	result->file_fd = store_close(store, &status);
	result->frames = delivery->frames;
	message_loss(store, &status, &delivery->losses_announced);
	return has_ended;
}

bool
remote_record(const char *host, char *const *argv,
	      const struct recorder_options *options,
	      struct recorder_result *result, struct vpd_error *error)
{
	struct delivery delivery = { .options = &options->store };
	struct ssh ssh;
	bool has_ended;

	*result = (struct recorder_result){ .file_fd = -1 };
	if (!output_check(options->store.path, error) ||
	    !ssh_init(&ssh, host, false, error))
		return false;
	has_ended = deploy(&ssh, error) &&
		    record(&ssh, argv, &delivery, result, error);
	ssh_finish(&ssh);
	binaries_finish(&delivery.binaries);
	return has_ended;
}
