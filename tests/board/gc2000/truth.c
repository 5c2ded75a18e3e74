// SPDX-License-Identifier: MIT
/*
 * What really happened, in /proc/gc2000. Opening it to write clears the log.
 *
 *   signal NAME PER_PRIMITIVE PER_BUSY_US
 *   draw START_NS END_NS PRIMITIVES BUSY_US
 *   stop START_NS END_NS
 */
#include <linux/proc_fs.h>
#include <linux/vmalloc.h>

#include "gc2000.h"

#define MAX_ENTRIES 100000
#define MAX_LINE_BYTES 64

static struct entry {
	u64 start_ns;
	u64 end_ns;
	bool is_draw;
	struct work_done work;
} * entries;
static size_t entry_count;

static void
add(struct entry entry)
{
	if (entry_count < MAX_ENTRIES)
		entries[entry_count++] = entry;
}

void
truth_add_draw(u64 start_ns, u64 end_ns, const struct work_done *work)
{
	add((struct entry){ start_ns, end_ns, true, *work });
}

void
truth_add_stop(u64 start_ns, u64 end_ns)
{
	add((struct entry){ start_ns, end_ns });
}

static int
show(struct seq_file *file, void *unused)
{
	if (entry_count == MAX_ENTRIES)
		panic("gc2000: the log is full");
	signals_show(file);
	for (size_t i = 0; i < entry_count; i++) {
		const struct entry *entry = &entries[i];

		if (entry->is_draw)
			seq_printf(file, "draw %llu %llu %llu %llu\n",
				   entry->start_ns, entry->end_ns,
				   entry->work.primitives, entry->work.busy_us);
		else
			seq_printf(file, "stop %llu %llu\n", entry->start_ns,
				   entry->end_ns);
	}
	return 0;
}

static int
open_log(struct inode *inode, struct file *file)
{
	if (file->f_mode & FMODE_WRITE)
		entry_count = 0;
	return single_open_size(file, show, NULL,
				PAGE_SIZE + entry_count * MAX_LINE_BYTES);
}

static const struct proc_ops log_operations = {
	.proc_open = open_log,
	.proc_read = seq_read,
	.proc_release = single_release,
};

int
truth_start(void)
{
	entries = vmalloc(array_size(MAX_ENTRIES, sizeof(*entries)));
	if (!entries || !proc_create("gc2000", 0644, NULL, &log_operations))
		return -ENOMEM;
	return 0;
}
