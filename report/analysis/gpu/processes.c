/* SPDX-License-Identifier: MIT */
/* Each process's time on the GPU, share of the counters, and memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/gpu/index.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

static const struct {
	uint32_t counter;
	uint32_t figure;
} shared_counters[] = {
	{ VPD_GPU_READ, VPD_READ_BANDWIDTH },
	{ VPD_GPU_WRITE, VPD_WRITE_BANDWIDTH },
};

#define SHARED_COUNTERS ARRAY_LENGTH(shared_counters)

struct account {
	int64_t pid;
	const char *name;
	double job_ns;      /* NAN until it has a job */
	double reported_ns; /* by the driver, through fdinfo; NAN until then */
	bool estimated;
	int64_t memory_bytes;
	double counts[SHARED_COUNTERS];
};

/** In ascending order of pid. */
struct ledger {
	struct account *accounts;
	size_t count;
	bool overflowed;
};

static struct account *
open_account(struct ledger *ledger, int64_t pid, const char *name)
{
	size_t low = 0;
	size_t high = ledger->count;

	if (pid == VPD_NONE)
		return NULL;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (ledger->accounts[middle].pid < pid)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == ledger->count || ledger->accounts[low].pid != pid) {
		if (ledger->count == GPU_MAX_PROCESSES) {
			ledger->overflowed = true;
			return NULL;
		}
		ledger->accounts = xgrow(ledger->accounts, ledger->count,
					 sizeof(struct account));
		memmove(&ledger->accounts[low + 1], &ledger->accounts[low],
			(ledger->count++ - low) * sizeof(struct account));
		ledger->accounts[low] =
			(struct account){ .pid = pid,
					  .job_ns = NAN,
					  .reported_ns = NAN,
					  .memory_bytes = VPD_NONE };
	}
	if (name && *name)
		ledger->accounts[low].name = name;
	return &ledger->accounts[low];
}

static void
add_to(double *sum, double value)
{
	*sum = isnan(*sum) ? value : *sum + value;
}

/* A job gets the counts of its interval in proportion to its time. */
static void
share_counters(const struct gpu_series *intervals, const struct gpu_row *job,
	       double job_ns, struct account *account)
{
	const size_t row = vpd_column_search(intervals->time, job->end_ns);
	const int64_t busy_ns = vpd_column_get(intervals->busy, row);

	if (busy_ns <= 0 || (vpd_column_get_or(intervals->flags, row, 0) &
			     VPD_READING_IMPOSSIBLE))
		return;
	for (size_t i = 0; i < SHARED_COUNTERS; i++) {
		const int64_t count = vpd_table_get(
			intervals->table, shared_counters[i].counter, row);

		if (count > 0)
			account->counts[i] +=
				(double)count * job_ns / (double)busy_ns;
	}
}

static void
add_jobs(const struct gpu_analysis *gpu, struct ledger *ledger,
	 int64_t start_ns, int64_t end_ns)
{
	const struct gpu_index *index = gpu->index;
	const struct vpd_column *names =
		vpd_table_column(index->jobs.table, VPD_NAME);
	struct gpu_walk walk = gpu_walk_start(&index->jobs, start_ns, end_ns);

	while (gpu_walk_next(&walk)) {
		const size_t row = walk.row.number;
		const double job_ns = gpu_job_ns(index, &walk);
		struct account *account = open_account(
			ledger, vpd_column_get(index->job_pids, row),
			vpd_recording_text(gpu->recording,
					   vpd_column_get(names, row)));

		if (!account)
			continue;
		add_to(&account->job_ns, job_ns);
		account->estimated |=
			(walk.row.flags & VPD_READING_ESTIMATE) != 0;
		share_counters(&index->core_3d.intervals, &walk.row, job_ns,
			       account);
	}
}

static void
add_driver_reports(const struct vpd_recording *recording, struct ledger *ledger)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_PROCESSES);
	const struct vpd_column *busy = vpd_table_column(table, VPD_GPU_BUSY);
	const struct vpd_column *memory =
		vpd_table_column(table, VPD_GPU_MEMORY);

	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const int64_t busy_ns = vpd_column_get(busy, row);
		const int64_t bytes = vpd_column_get(memory, row);
		struct account *account;

		if (busy_ns < 0 && bytes < 0)
			continue;
		account =
			open_account(ledger, vpd_table_get(table, VPD_PID, row),
				     vpd_recording_cell_text(recording, table,
							     VPD_NAME, row));
		if (account && busy_ns >= 0)
			add_to(&account->reported_ns, (double)busy_ns);
		if (account && bytes >= 0)
			account->memory_bytes =
				MAX(account->memory_bytes, bytes);
	}
}

/* The name that the report gives its surfaces, or else the kernel's. */
static char *
account_name(const struct vpd_recording *recording,
	     const struct account *account)
{
	const char *name = account->name;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		if (stream->kind == VPD_STREAM_SURFACE &&
		    vpd_stream_number(stream, VPD_KEY_PID, NAN) ==
			    (double)account->pid) {
			name = vpd_stream_get(stream, VPD_KEY_PROCESS, name);
			break;
		}
	}
	return name ? vpd_printable(xstrdup(name), false)
		    : xasprintf("pid %lld", (long long)account->pid);
}

static double
account_busy_ns(const struct account *account)
{
	return isnan(account->job_ns) ||
			       (account->estimated && account->reported_ns > 0)
		       ? account->reported_ns
		       : account->job_ns;
}

struct totals {
	double wall_ns;
	double busy_ns;
	double counts[SHARED_COUNTERS];
	double figures[SHARED_COUNTERS];
};

static void
add_process(struct gpu_analysis *gpu, const struct account *account,
	    const struct totals *totals)
{
	const double claimed_percent = 100 * totals->busy_ns / totals->wall_ns;
	const double busy_ns = account_busy_ns(account);
	/* The part of the core's work that known processes account for. */
	const double claimed = fmin(claimed_percent / gpu->busy_percent, 1);
	struct gpu_process process = {
		.pid = account->pid,
		.name = account_name(gpu->recording, account),
		.busy_percent = 100 * busy_ns / totals->wall_ns,
		.estimated = account->estimated,
		.memory_bytes = account->memory_bytes,
	};

	if (process.estimated && claimed_percent > gpu->busy_percent)
		process.busy_percent *= gpu->busy_percent / claimed_percent;
	if (process.busy_percent > 100)
		process.busy_percent = 100;
	for (size_t i = 0; i < SHARED_COUNTERS; i++) {
		const double share =
			totals->counts[i] > 0
				? account->counts[i] / totals->counts[i]
				: busy_ns / totals->busy_ns;
		const double value = totals->figures[i] * share * claimed;

		if (isfinite(value) && !isnan(busy_ns))
			ARRAY_APPEND(
				process.figures,
				process.figure_count) = (struct gpu_figure){
				vpd_counter_by_id(shared_counters[i].figure),
				value
			};
	}
	ARRAY_APPEND(gpu->processes, gpu->process_count) = process;
}

static int
compare_pids(const void *left, const void *right)
{
	const int64_t a = (*(const struct gpu_process *const *)left)->pid;
	const int64_t b = (*(const struct gpu_process *const *)right)->pid;

	return (a > b) - (a < b);
}

static int
compare_busy(const void *left, const void *right)
{
	const struct gpu_process *a = left;
	const struct gpu_process *b = right;
	const double a_percent = fmax(a->busy_percent, -1);
	const double b_percent = fmax(b->busy_percent, -1);

	if (a_percent != b_percent)
		return a_percent > b_percent ? -1 : 1;
	return compare_pids(&a, &b);
}

static void
sort_processes(struct gpu_analysis *gpu)
{
	const size_t size = sizeof(const struct gpu_process *);
	const struct gpu_process **by_pid = xcalloc(gpu->process_count, size);

	qsort(gpu->processes, gpu->process_count, sizeof(struct gpu_process),
	      compare_busy);
	for (size_t i = 0; i < gpu->process_count; i++)
		by_pid[i] = &gpu->processes[i];
	qsort((void *)by_pid, gpu->process_count, size, compare_pids);
	gpu->index->by_pid = by_pid;
}

static void
note_unclaimed_work(struct gpu_analysis *gpu, const struct totals *totals)
{
	const double percent =
		gpu->busy_percent - 100 * totals->busy_ns / totals->wall_ns;

	if (gpu->index->jobs_estimated && gpu->index->readings_time_jobs &&
	    percent > UNCLAIMED_PERCENT + gpu->busy_error_percent)
		gpu_note(gpu,
			 (struct gpu_note){ .kind = GPU_NOTE_UNCLAIMED_WORK,
					    .values = { percent } });
}

void
gpu_find_processes(struct gpu_analysis *gpu, int64_t start_ns, int64_t end_ns)
{
	struct totals totals = { .wall_ns = (double)(end_ns - start_ns) };
	struct ledger ledger = { 0 };

	add_jobs(gpu, &ledger, start_ns, end_ns);
	add_driver_reports(gpu->recording, &ledger);
	if (ledger.count == 0)
		return;
	for (size_t i = 0; i < SHARED_COUNTERS; i++)
		totals.figures[i] = gpu_counter_figure(
			gpu->index, shared_counters[i].figure, start_ns,
			end_ns);
	for (size_t at = 0; at < ledger.count; at++) {
		totals.busy_ns +=
			fmax(account_busy_ns(&ledger.accounts[at]), 0);
		for (size_t i = 0; i < SHARED_COUNTERS; i++)
			totals.counts[i] += ledger.accounts[at].counts[i];
	}
	for (size_t at = 0; at < ledger.count; at++)
		add_process(gpu, &ledger.accounts[at], &totals);
	sort_processes(gpu);
	note_unclaimed_work(gpu, &totals);
	if (ledger.overflowed)
		gpu_note(gpu,
			 (struct gpu_note){ .kind = GPU_NOTE_TOO_MANY_PROCESSES,
					    .values = { GPU_MAX_PROCESSES } });
	free(ledger.accounts);
}

const struct gpu_process *
gpu_process_by_pid(const struct gpu_analysis *gpu, int64_t pid)
{
	const struct gpu_process wanted = { .pid = pid };
	const struct gpu_process *key = &wanted;
	const struct gpu_process *const *found;

	if (gpu->process_count == 0)
		return NULL;
	found = (const struct gpu_process *const *)bsearch(
		(const void *)&key, (const void *)gpu->index->by_pid,
		gpu->process_count, sizeof(const struct gpu_process *),
		compare_pids);
	return found ? *found : NULL;
}
