/* SPDX-License-Identifier: MIT */
#include "capture/recorder/journal.h"

#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

struct journal_entry {
	int64_t since_ns;
	int64_t time_ns;
	int64_t cpu_ns;
	int64_t runqueue_ns;
	pid_t pid;
	pid_t tid;
	enum vpd_thread_state state;
	enum vpd_thread_rest rest;
	uint8_t wait;
	bool is_news;
	char name[sizeof(((struct thread_stat *)NULL)->name)];
	char detail[sizeof(((struct thread_state *)NULL)->detail)];
};

void
journal_add(struct journal *journal, const struct thread *thread, bool is_news,
	    int64_t since_ns, int64_t now_ns)
{
	const bool opens_round =
		journal->count == 0 ||
		journal->entries[journal->count - 1].time_ns != now_ns;
	struct journal_entry *entry;

	if (journal->count == journal->capacity) {
		journal->capacity = 2 * journal->capacity + 16;
		journal->entries = xreallocarray(
			journal->entries, journal->capacity, sizeof(*entry));
	}
	entry = &journal->entries[journal->count++];
	*entry = (struct journal_entry){
		.since_ns = since_ns,
		.time_ns = now_ns,
		.cpu_ns = thread->cpu_ns,
		.runqueue_ns = thread->totals.runqueue_ns == VPD_NONE
				       ? VPD_NONE
				       : thread->runqueue_ns,
		.pid = thread->pid,
		.tid = thread->tid,
		.state = thread->state.state,
		.rest = thread->rest,
		.wait = thread->wait,
		/* A round with no row would read as one that was not kept. */
		.is_news = is_news || opens_round,
	};
	if (thread->rest == VPD_REST_IN_SWAP &&
	    (entry->state == VPD_THREAD_EVENT_LOOP ||
	     entry->state == VPD_THREAD_TIMER))
		entry->state = VPD_THREAD_DISPLAY;
	memcpy(entry->name, thread->stat.name, sizeof(entry->name));
	memcpy(entry->detail, thread->state.detail, sizeof(entry->detail));
}

static void
add_row(struct vpd_recording *batch, pid_t drawer,
	const struct journal_entry *entry)
{
	struct vpd_table *table =
		vpd_recording_add_row(batch, VPD_TABLE_THREADS, entry->time_ns);

	vpd_table_set(table, VPD_ELAPSED, entry->time_ns - entry->since_ns);
	vpd_table_set(table, VPD_DRAWER_PID, drawer);
	vpd_table_set(table, VPD_PID, entry->pid);
	vpd_table_set(table, VPD_TID, entry->tid);
	vpd_table_set(table, VPD_THREAD_STATE, entry->state);
	vpd_table_set(table, VPD_THREAD_REST, entry->rest);
	vpd_table_set(table, VPD_THREAD_WAIT, entry->wait);
	vpd_table_set(table, VPD_CPU, entry->cpu_ns);
	vpd_table_set(table, VPD_RUNQUEUE, entry->runqueue_ns);
	if (entry->name[0])
		vpd_table_set(table, VPD_NAME,
			      vpd_recording_intern(batch, entry->name));
	if (entry->detail[0])
		vpd_table_set(table, VPD_DETAIL,
			      vpd_recording_intern(batch, entry->detail));
}

void
journal_keep(struct journal *journal, struct vpd_recording *batch,
	     int64_t from_ns)
{
	int64_t opening_ns = 0;

	for (size_t i = 0; i < journal->count; i++) {
		const struct journal_entry *entry = &journal->entries[i];

		if (entry->time_ns < from_ns)
			continue;
		if (entry->time_ns != journal->written_ns &&
		    (entry->since_ns != journal->written_ns ||
		     entry->time_ns - journal->opened_ns >= NS_PER_S))
			opening_ns = journal->opened_ns = entry->time_ns;
		journal->written_ns = entry->time_ns;
		if (entry->is_news || entry->time_ns == opening_ns)
			add_row(batch, journal->drawer, entry);
	}
	journal->count = 0;
}

void
journal_forget(struct journal *journal, int64_t before_ns)
{
	size_t old = 0;

	while (old < journal->count &&
	       journal->entries[old].time_ns < before_ns)
		old++;
	if (old == 0)
		return;
	journal->count -= old;
	memmove(journal->entries, &journal->entries[old],
		journal->count * sizeof(*journal->entries));
}

void
journal_finish(struct journal *journal)
{
	free(journal->entries);
	*journal = (struct journal){ 0 };
}
