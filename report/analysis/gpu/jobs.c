/* SPDX-License-Identifier: MIT */
/*
 * The 3D core's work by process. The core runs jobs in turn, so a job that
 * was submitted while another ran began only when that one ended: the walk
 * over the series sees to that.
 */
#include <math.h>

#include "report/analysis/gpu/index.h"

#define RIVALS 16
#define MOST_JOBS_AT_ONCE 8U

static bool
is_estimate(const struct vpd_column *flags, size_t row)
{
	return vpd_column_get_or(flags, row, 0) & VPD_READING_ESTIMATE;
}

static size_t
count_estimates(const struct vpd_table *jobs)
{
	const struct vpd_column *flags = vpd_table_column(jobs, VPD_FLAGS);
	size_t count = 0;

	for (size_t row = 0; row < vpd_table_rows(jobs); row++)
		count += is_estimate(flags, row);
	return count;
}

static void
copy_row(struct vpd_table *to, const struct vpd_table *from, size_t row)
{
	vpd_table_add_row(to);
	for (size_t i = 0; i < from->column_count; i++)
		vpd_table_set(to, from->columns[i]->id,
			      vpd_column_get(from->columns[i], row));
}

static int64_t
first_traced_ns(const struct gpu_series *jobs)
{
	for (size_t row = 0; row < jobs->table->row_count; row++) {
		const int64_t end_ns = vpd_column_get(jobs->time, row);
		const int64_t length_ns = vpd_column_get(jobs->elapsed, row);

		if (!is_estimate(jobs->flags, row) && end_ns >= 0 &&
		    length_ns >= 0)
			return end_ns - length_ns;
	}
	return INT64_MAX;
}

static double
submitted_ns(const struct vpd_table *jobs, size_t row)
{
	return (double)vpd_table_get(jobs, VPD_TIME, row) -
	       (double)MAX(vpd_table_get(jobs, VPD_ELAPSED, row), 0) -
	       (double)MAX(vpd_table_get(jobs, VPD_GPU_QUEUED, row), 0);
}

/* Whether it was there to run when the job before it ended. */
static bool
was_waiting(const struct vpd_table *jobs, size_t row)
{
	return row > 0 &&
	       submitted_ns(jobs, row) <=
		       (double)vpd_table_get(jobs, VPD_TIME, row - 1);
}

/* The number of estimates, from `first` on, that ended at one interrupt. */
static size_t
count_ending_together(const struct gpu_series *jobs, size_t first)
{
	const double first_ns = (double)vpd_column_get(jobs->time, first);
	size_t count = 1;

	while (count < MOST_JOBS_AT_ONCE &&
	       is_estimate(jobs->flags, first + count) &&
	       (double)vpd_column_get(jobs->time, first + count) - first_ns <
		       ONE_INTERRUPT_NS)
		count++;
	return count;
}

/*
 * Their fences signal in any order, and whichever came first would get all the
 * time. But a free core starts the first job that it is given.
 */
static void
copy_as_submitted(struct vpd_table *to, const struct vpd_table *from,
		  size_t first, size_t count)
{
	size_t rows[MOST_JOBS_AT_ONCE];

	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		for (; at > 0 && submitted_ns(from, rows[at - 1]) >
					 submitted_ns(from, first + i);
		     at--)
			rows[at] = rows[at - 1];
		rows[at] = first + i;
	}
	for (size_t i = 0; i < count; i++) {
		copy_row(to, from, rows[i]);
		vpd_table_set(to, VPD_TIME,
			      vpd_table_get(from, VPD_TIME, first + i));
	}
}

/*
 * The hook estimates its jobs whether or not the kernel traces them. So keep
 * only the estimates from before the trace's first job.
 */
static struct vpd_table *
list_as_run(const struct vpd_table *table)
{
	struct vpd_table *kept = vpd_table_create(VPD_TABLE_GPU_JOBS);
	struct gpu_series jobs;
	int64_t traced_ns;
	size_t count;

	gpu_series_init(&jobs, table);
	traced_ns = first_traced_ns(&jobs);
	for (size_t row = 0; row < table->row_count; row += count) {
		count = 1;
		if (!is_estimate(jobs.flags, row)) {
			copy_row(kept, table, row);
		} else if (vpd_column_get(jobs.time, row) < traced_ns) {
			if (!was_waiting(table, row))
				count = count_ending_together(&jobs, row);
			copy_as_submitted(kept, table, row, count);
		}
	}
	return kept;
}

void
gpu_jobs_init(struct gpu_index *index, const struct vpd_table *jobs)
{
	const struct gpu_polls *polls = &index->core_3d.polls;

	if (count_estimates(jobs) > 0) {
		index->jobs_as_run = list_as_run(jobs);
		jobs = index->jobs_as_run;
	}
	gpu_series_init(&index->jobs, jobs);
	index->job_pids = vpd_table_column(jobs, VPD_PID);
	index->jobs_estimated = vpd_table_rows(jobs) > 0 &&
				count_estimates(jobs) == jobs->row_count;
	index->readings_time_jobs =
		polls->time && polls->period_ns <= FINE_POLL_PERIOD_NS;
}

/*
 * An estimated job lasts from its submission to the end of a wait, and the GPU
 * may have rested in between. The core's readings take that out.
 */
const struct vpd_table *
gpu_jobs(const struct gpu_analysis *gpu)
{
	return gpu->index ? gpu->index->jobs.table : NULL;
}

double
gpu_job_ns(const struct gpu_index *index, const struct gpu_walk *walk)
{
	const int64_t start_ns = MAX(walk->row.start_ns, walk->start_ns);
	const double window_ns = (double)walk->overlap_ns;
	/* Polls blur each edge of the work by half a period. */
	const int64_t blur_ns = index->readings_time_jobs
					? index->core_3d.polls.period_ns / 2
					: 0;
	struct gpu_tally tally;
	double most_ns;

	if (!(walk->row.flags & VPD_READING_ESTIMATE) ||
	    (!(walk->row.flags & VPD_READING_UPPER_BOUND) &&
	     walk->row.end_ns - walk->row.start_ns <
		     JOB_UNRESOLVED_BLURS * blur_ns))
		return window_ns;
	tally = gpu_core_tally(&index->core_3d, start_ns - blur_ns,
			       start_ns + walk->overlap_ns + blur_ns);
	most_ns = tally.busy_ns + (double)(walk->overlap_ns + 2 * blur_ns) -
		  tally.covered_ns;
	if (!index->readings_time_jobs)
		most_ns += gpu_tally_error_ns(&tally);
	return fmin(window_ns, most_ns);
}

static double
job_error_ns(const struct gpu_walk *walk, double job_ns)
{
	if (walk->row.flags & VPD_READING_UPPER_BOUND)
		return job_ns;
	if (walk->row.flags & VPD_READING_ESTIMATE)
		return fmin(job_ns, JOB_ERROR_SHARE * job_ns + JOB_ERROR_NS);
	return 0;
}

struct gpu_tally
gpu_jobs_tally(const struct gpu_index *index, int64_t start_ns, int64_t end_ns)
{
	struct gpu_walk walk = gpu_walk_start(&index->jobs, start_ns, end_ns);
	struct gpu_tally tally = { 0 };

	if (!index->jobs.time)
		return tally;
	tally.covered_ns = (double)(end_ns - start_ns);
	while (gpu_walk_next(&walk)) {
		const double job_ns = gpu_job_ns(index, &walk);

		tally.busy_ns += job_ns;
		tally.bound_ns += job_error_ns(&walk, job_ns);
	}
	return tally;
}

/* Keeps the tally in `work` if it covers the stretch and is the best yet. */
static void
consider(struct gpu_work *work, const struct gpu_tally *tally, double length_ns)
{
	double busy_ns;
	double error_ns;

	if (tally->covered_ns < GPU_LEAST_COVERED_SHARE * length_ns)
		return;
	busy_ns =
		fmin(tally->busy_ns * length_ns / tally->covered_ns, length_ns);
	error_ns =
		gpu_tally_error_ns(tally) +
		fmax(busy_ns - tally->busy_ns,
		     tally->busy_ns + length_ns - tally->covered_ns - busy_ns);
	error_ns = fmin(error_ns, length_ns);
	if (work->busy_ns == VPD_NONE || error_ns < (double)work->error_ns) {
		work->busy_ns = llround(busy_ns);
		work->error_ns = llround(error_ns);
	}
}

static void
find_busy(const struct gpu_index *index, int64_t start_ns, int64_t end_ns,
	  struct gpu_work *work)
{
	const double length_ns = (double)(end_ns - start_ns);
	struct gpu_tally tally =
		gpu_core_tally(&index->core_3d, start_ns, end_ns);

	consider(work, &tally, length_ns);
	/* Estimates see only hooked processes, so fine readings beat them. */
	if (!index->jobs_estimated || !index->readings_time_jobs ||
	    work->busy_ns == VPD_NONE) {
		tally = gpu_jobs_tally(index, start_ns, end_ns);
		consider(work, &tally, length_ns);
	}
	if (index->surface_count == 1 && !index->readings_time_jobs) {
		tally = gpu_series_tally(&index->surfaces[0].series, start_ns,
					 end_ns);
		consider(work, &tally, length_ns);
	}
}

struct rival {
	int64_t pid;
	double busy_ns;
};

/* Past RIVALS processes in one stretch, the lightest gives up its place. */
static void
add_rival(struct rival rivals[RIVALS], int64_t pid, double busy_ns)
{
	struct rival *lightest = &rivals[0];

	for (size_t i = 0; i < RIVALS; i++) {
		if (rivals[i].pid == pid) {
			rivals[i].busy_ns += busy_ns;
			return;
		}
		if (rivals[i].busy_ns < lightest->busy_ns)
			lightest = &rivals[i];
	}
	*lightest = (struct rival){ pid, busy_ns };
}

static const struct rival *
heaviest_rival(const struct rival rivals[RIVALS])
{
	const struct rival *heaviest = &rivals[0];

	for (size_t i = 1; i < RIVALS; i++) {
		if (rivals[i].busy_ns > heaviest->busy_ns)
			heaviest = &rivals[i];
	}
	return heaviest;
}

/* Nobody knows when such a job ended, so it may hold its neighbour's work. */
static bool
is_ambiguous(const struct gpu_index *index, const struct gpu_row *row)
{
	const struct gpu_series *jobs = &index->jobs;
	const int64_t owner = vpd_column_get(index->job_pids, row->number);
	const size_t next = row->number + 1;
	const int64_t next_end_ns = vpd_column_get(jobs->time, next);

	if (!(row->flags & VPD_READING_UPPER_BOUND))
		return false;
	if (row->end_ns - row->start_ns <
		    vpd_column_get(jobs->elapsed, row->number) &&
	    vpd_column_get(index->job_pids, row->number - 1) != owner)
		return true;
	return next_end_ns != VPD_NONE &&
	       vpd_column_get(index->job_pids, next) != owner &&
	       next_end_ns - vpd_column_get_or(jobs->elapsed, next, 0) <
		       row->end_ns;
}

static void
split_work(const struct gpu_analysis *gpu, struct gpu_walk walk, int64_t pid,
	   struct gpu_work *work)
{
	const struct gpu_index *index = gpu->index;
	struct rival rivals[RIVALS] = { { 0 } };
	const struct rival *heaviest;
	double own_ns = 0;
	double others_ns = 0;
	double ambiguous_ns = 0;
	double unclaimed_ns;
	double scale = 1;

	work->estimated = index->jobs_estimated;
	while (gpu_walk_next(&walk)) {
		const int64_t owner =
			vpd_column_get(index->job_pids, walk.row.number);
		const double job_ns = gpu_job_ns(index, &walk);

		work->estimated |= (walk.row.flags & VPD_READING_ESTIMATE) != 0;
		if (is_ambiguous(index, &walk.row))
			ambiguous_ns += job_ns;
		if (owner == pid) {
			own_ns += job_ns;
		} else {
			others_ns += job_ns;
			add_rival(rivals, owner, job_ns);
		}
	}
	if (ambiguous_ns > JOB_AMBIGUOUS_SHARE * (own_ns + others_ns))
		return;
	unclaimed_ns = (double)work->busy_ns - own_ns - others_ns;
	if (unclaimed_ns < 0)
		scale = (double)work->busy_ns / (own_ns + others_ns);
	/* Work while no hooked process had any waiting is an unhooked one's. */
	if (index->readings_time_jobs && unclaimed_ns > (double)work->error_ns)
		others_ns += unclaimed_ns;
	else
		unclaimed_ns = 0;

	heaviest = heaviest_rival(rivals);
	work->own_ns = llround(own_ns * scale);
	work->others_ns = llround(others_ns * scale);
	if (heaviest->busy_ns > unclaimed_ns)
		work->other = gpu_process_by_pid(gpu, heaviest->pid);
}

bool
gpu_work_between(const struct gpu_analysis *gpu, int64_t start_ns,
		 int64_t end_ns, int64_t pid, struct gpu_work *work)
{
	const struct gpu_index *index = gpu->index;
	const struct gpu_process *own = gpu_process_by_pid(gpu, pid);

	*work = (struct gpu_work){ .busy_ns = VPD_NONE,
				   .error_ns = VPD_NONE,
				   .own_ns = VPD_NONE,
				   .others_ns = VPD_NONE };
	if (start_ns == VPD_NONE || end_ns <= start_ns)
		return false;
	find_busy(index, start_ns, end_ns, work);
	if (work->busy_ns == VPD_NONE)
		return false;
	/* Without estimates of its own, a process's work would seem foreign. */
	if (index->jobs.time &&
	    (!index->jobs_estimated || (own && own->estimated)))
		split_work(gpu, gpu_walk_start(&index->jobs, start_ns, end_ns),
			   pid, work);
	return true;
}
