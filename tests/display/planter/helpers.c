/* SPDX-License-Identifier: MIT */
/*
 * The threads and processes that a frame can wait for.
 *
 *   render thread -> "decoder"
 *   render thread -> "loader", which stands for a toolkit's UI thread
 *   render thread -> "loader" -> "decoder"
 *   render thread -> "indexer", a process behind a socket
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "tests/display/planter/planter.h"
#include "tests/display/timing.h"

enum {
	READ_END,
	WRITE_END
};

enum answer {
	BY_SEMAPHORE,
	BY_PIPE,
	BY_DRAINING,
};

struct request {
	int64_t length_ns;
	bool computes;
	bool is_passed_on;
	enum answer answer;
};

struct worker {
	sem_t asked;
	sem_t answered;
	struct request request;
	int64_t runqueue_ns;
};

static struct worker decoder;
static struct worker loader;
static int answer_pipe[2];
static int full_pipe[2];
static char page[PIPE_BUF];

static int indexer_socket;
static int64_t indexer_runqueue_ns;
static pid_t hog;
static int hog_socket;

static void
must(bool worked)
{
	if (!worked)
		err(EXIT_FAILURE, "helper");
}

static void
pass_time(const struct request *request)
{
	if (request->computes)
		burn_cpu(request->length_ns);
	else
		sleep_until(clock_now_ns() + request->length_ns);
}

static void
ask(struct worker *worker, struct request request)
{
	worker->request = request;
	sem_post(&worker->asked);
	if (request.answer == BY_SEMAPHORE)
		sem_wait(&worker->answered);
}

static void *
decode(void *unused)
{
	pthread_setname_np(pthread_self(), "decoder");
	for (;;) {
		const int64_t before_ns = thread_runqueue_ns();

		sem_wait(&decoder.asked);
		pass_time(&decoder.request);
		decoder.runqueue_ns += thread_runqueue_ns() - before_ns;
		if (decoder.request.answer == BY_SEMAPHORE)
			sem_post(&decoder.answered);
		else if (decoder.request.answer == BY_PIPE)
			must(write(answer_pipe[WRITE_END], "", 1) == 1);
		else
			must(read(full_pipe[READ_END], page, sizeof(page)) > 0);
	}
	return unused;
}

static void *
load(void *unused)
{
	pthread_setname_np(pthread_self(), "loader");
	for (;;) {
		const int64_t before_ns = thread_runqueue_ns();

		sem_wait(&loader.asked);
		if (loader.request.is_passed_on)
			ask(&decoder, loader.request);
		else
			pass_time(&loader.request);
		loader.runqueue_ns += thread_runqueue_ns() - before_ns;
		sem_post(&loader.answered);
	}
	return unused;
}

static void
index_on_request(int socket)
{
	struct request request;
	int64_t runqueue_ns = 0;

	for (int64_t before_ns = thread_runqueue_ns();
	     read(socket, &request, sizeof(request)) > 0;
	     before_ns = thread_runqueue_ns()) {
		pass_time(&request);
		runqueue_ns += thread_runqueue_ns() - before_ns;
		must(write(socket, &runqueue_ns, sizeof(runqueue_ns)) > 0);
	}
}

static void
hog_on_request(int socket)
{
	int64_t end_ns;

	while (read(socket, &end_ns, sizeof(end_ns)) > 0)
		while (clock_now_ns() < end_ns)
			continue;
}

static pid_t
start_process(const char *name, void (*serve)(int socket), int *socket)
{
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);

	const pid_t pid = fork();
	must(pid >= 0);
	if (pid == 0) {
		prctl(PR_SET_NAME, name);
		close(ends[0]);
		serve(ends[1]);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	*socket = ends[0];
	return pid;
}

static void
start_worker(struct worker *worker, void *(*serve)(void *))
{
	pthread_t thread;

	sem_init(&worker->asked, 0, 0);
	sem_init(&worker->answered, 0, 0);
	pthread_create(&thread, NULL, serve, NULL);
}

void
helpers_start(void)
{
	hog = start_process("hog", hog_on_request, &hog_socket);
	start_process("indexer", index_on_request, &indexer_socket);
	must(pipe(answer_pipe) == 0 && pipe(full_pipe) == 0);

	const int size = fcntl(full_pipe[WRITE_END], F_SETPIPE_SZ, PIPE_BUF);
	for (int filled = 0; filled < size; filled += PIPE_BUF)
		must(write(full_pipe[WRITE_END], page, sizeof(page)) > 0);
	start_worker(&decoder, decode);
	start_worker(&loader, load);
}

int64_t
helpers_runqueue_ns(void)
{
	return decoder.runqueue_ns + loader.runqueue_ns + indexer_runqueue_ns;
}

static void
wait_for_indexer(struct request request)
{
	must(send(indexer_socket, &request, sizeof(request), 0) > 0);
	must(recv(indexer_socket, &indexer_runqueue_ns,
		  sizeof(indexer_runqueue_ns), 0) > 0);
}

static void
read_answer(void)
{
	char answer;

	must(read(answer_pipe[READ_END], &answer, 1) == 1);
}

static void
poll_for_answer(int64_t length_ns, int timeout_ms)
{
	struct pollfd answer = { answer_pipe[READ_END], POLLIN, 0 };

	ask(&decoder, (struct request){ length_ns, .answer = BY_PIPE });
	while (poll(&answer, 1, timeout_ms) <= 0)
		continue;
	read_answer();
}

void
compute_on_worker(int64_t length_ns)
{
	ask(&decoder, (struct request){ length_ns, .computes = true });
}

void
compute_on_ui_thread(int64_t length_ns)
{
	ask(&loader, (struct request){ length_ns, .computes = true });
}

void
block_ui_thread(int64_t length_ns)
{
	ask(&loader, (struct request){ length_ns, .is_passed_on = true });
}

void
compute_behind_relay(int64_t length_ns)
{
	ask(&loader, (struct request){ length_ns, .computes = true,
				       .is_passed_on = true });
}

void
compute_in_process(int64_t length_ns)
{
	wait_for_indexer((struct request){ length_ns, .computes = true });
}

void
block_in_read(int64_t length_ns)
{
	ask(&decoder, (struct request){ length_ns, .answer = BY_PIPE });
	read_answer();
}

/* As a log line to a slow console. */
void
block_in_write(int64_t length_ns)
{
	ask(&decoder, (struct request){ length_ns, .answer = BY_DRAINING });
	must(write(full_pipe[WRITE_END], page, sizeof(page)) > 0);
}

void
block_in_poll(int64_t length_ns)
{
	poll_for_answer(length_ns, -1);
}

void
spin_for_answer(int64_t length_ns)
{
	poll_for_answer(length_ns, 0);
}

void
block_on_socket(int64_t length_ns)
{
	wait_for_indexer((struct request){ length_ns });
}

void
block_on_lock(int64_t length_ns)
{
	ask(&decoder, (struct request){ length_ns });
}

void
block_on_child(int64_t length_ns)
{
	const pid_t child = fork();

	must(child >= 0);
	if (child == 0) {
		sleep_until(clock_now_ns() + length_ns);
		_exit(EXIT_SUCCESS);
	}
	waitpid(child, NULL, 0);
}

/* Yielding to a hog on the same CPU needs no privilege, as priorities do. */
void
lose_cpu(int64_t length_ns)
{
	const int64_t end_ns = clock_now_ns() + length_ns;
	cpu_set_t allowed;
	cpu_set_t one;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	sched_setaffinity(hog, sizeof(one), &one);
	must(write(hog_socket, &end_ns, sizeof(end_ns)) > 0);
	while (clock_now_ns() < end_ns)
		sched_yield();
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

/* As a toolkit's: a descriptor for other threads to wake it, and input. */
void
event_loop_run(int64_t input_after_ns)
{
	static struct pollfd sources[2];
	const struct itimerspec input = { .it_value = timespec_from_ns(
						  input_after_ns) };

	if (!sources[0].events) {
		sources[0] = (struct pollfd){ eventfd(0, 0), POLLIN, 0 };
		sources[1] =
			(struct pollfd){ timerfd_create(CLOCK_MONOTONIC, 0),
					 POLLIN, 0 };
	}
	timerfd_settime(sources[1].fd, 0, &input, NULL);
	poll(sources, ARRAY_LENGTH(sources), input_after_ns ? -1 : 0);
}
