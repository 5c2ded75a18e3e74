/* SPDX-License-Identifier: MIT */
#include "capture/stacks/space.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "vpd/alloc.h"
#include "vpd/elf-file.h"
#include "vpd/stack-copy.h"

/* Reading the mappings takes a millisecond, and a JIT changes them often. */
#define REREAD_NS (250 * NS_PER_MS)
/* So they are read in pieces, lest that cost a frame on a single core. */
#define LINES_A_PIECE 16U
#define REMEMBERED_STACKS 64U

struct range {
	uintptr_t start;
	uintptr_t end;
};

struct module {
	struct range range;
	uint64_t offset;
	char *path;
	uint32_t edition; /* in which it was last written, plus 1 */
	char *id;         /* NULL until the file has been looked at */
	uint64_t bias;
};

/* Both are in order of address. */
struct mappings {
	struct module *modules;
	size_t module_count;
	struct range *writable;
	size_t writable_count;
};

struct written_stack {
	uint32_t checksum;
	uint32_t edition; /* plus 1 */
	uintptr_t pc, sp;
	int64_t number;
};

struct space {
	struct stack_book *book;
	pid_t pid;
	int64_t number;
	char program[PATH_MAX];
	struct mappings now;
	struct mappings next;
	FILE *maps; /* while `next` is being read */
	int64_t read_ns;
	bool outdated;
	struct written_stack written[REMEMBERED_STACKS];
};

/* `items` start with their range. */
static void *
find_range(void *items, size_t count, size_t size, uintptr_t address)
{
	for (size_t low = 0; low < count;) {
		const size_t middle = (low + count) / 2;
		struct range *range = (void *)((char *)items + middle * size);

		if (address < range->start)
			count = middle;
		else if (address >= range->end)
			low = middle + 1;
		else
			return range;
	}
	return NULL;
}

static struct module *
module_at(const struct space *space, uintptr_t address)
{
	if (space->now.module_count == 0 ||
	    address < space->now.modules[0].range.start)
		return NULL;
	return find_range(space->now.modules, space->now.module_count,
			  sizeof(struct module), address);
}

static void
free_mappings(const struct mappings *mappings)
{
	for (size_t i = 0; i < mappings->module_count; i++) {
		free(mappings->modules[i].path);
		free(mappings->modules[i].id);
	}
	free(mappings->modules);
	free(mappings->writable);
}

/* Memory that can be written is never code here: it may hold anything. */
static void
take_mapping(struct mappings *mappings, char *line)
{
	struct module module = { 0 };
	char *access, *path;
	int path_at = 0;

	module.range.start = strtoul(line, &access, 16);
	module.range.end = strtoul(access + (*access == '-'), &access, 16);
	if (strncmp(access, " rw", 3) == 0)
		ARRAY_APPEND(mappings->writable, mappings->writable_count) =
			module.range;
	if (strncmp(access, " r-x", 4) != 0)
		return;
	module.offset = strtoull(access + strlen(" r-xp"), &path, 16);
	path[strcspn(path, "\n")] = '\0';
	/* The device and the inode come first. */
	if (sscanf(path, "%*s %*s %n", &path_at) != 0 ||
	    strncmp(path + path_at, "/dev/", 5) == 0)
		return;
	module.path = xstrdup(path + path_at);
	ARRAY_APPEND(mappings->modules, mappings->module_count) = module;
}

static bool
is_file(const struct module *module)
{
	return module->path[0] == '/' &&
	       strncmp(module->path, "/memfd:", 7) != 0;
}

/* False if a file that was written has gone, so that its place may be reused.
 */
static bool
carry_over(struct space *space, struct module *old)
{
	struct module *module = module_at(space, old->range.start);
	struct module fresh;

	if (!module || module->range.start != old->range.start ||
	    module->range.end != old->range.end ||
	    /* A file that is replaced gets " (deleted)" after its name. */
	    strncmp(module->path, old->path, strlen(old->path)) != 0)
		return old->edition == 0 || !is_file(old);
	fresh = *module;
	*module = *old;
	*old = fresh;
	return true;
}

static void
begin_reading(struct space *space, int64_t now_ns)
{
	char path[32];

	if (space->maps || !space->outdated ||
	    now_ns - space->read_ns < REREAD_NS)
		return;
	space->read_ns = now_ns;
	space->outdated = false;
	snprintf(path, sizeof(path), "/proc/%d/maps", (int)space->pid);
	space->maps = fopen(path, "re");
}

/* A process that has ended has no mappings, and its last stacks need the old.
 */
static void
end_reading(struct space *space)
{
	struct mappings unused = space->next;
	bool is_same = true;
	char path[32];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/exe", (int)space->pid);
	length = readlink(path, space->program, sizeof(space->program) - 1);
	if (length > 0 && space->next.module_count > 0) {
		space->program[length] = '\0';
		unused = space->now;
		space->now = space->next;
		for (size_t i = 0; i < unused.module_count; i++)
			is_same &= carry_over(space, &unused.modules[i]);
	}
	free_mappings(&unused);
	space->next = (struct mappings){ 0 };
	fclose(space->maps);
	space->maps = NULL;
	if (!is_same) {
		space->number = ++space->book->space_count;
		space->book->edition++;
	}
}

static void
read_piece(struct space *space)
{
	char line[PATH_MAX + 128];

	for (size_t i = 0; space->maps && i < LINES_A_PIECE; i++) {
		if (fgets(line, sizeof(line), space->maps))
			take_mapping(&space->next, line);
		else
			end_reading(space);
	}
}

void
space_refresh(struct space *space, int64_t now_ns)
{
	begin_reading(space, now_ns);
	while (space->maps)
		read_piece(space);
}

struct space *
space_create(struct stack_book *book, pid_t pid)
{
	struct space *space = xcalloc(1, sizeof(*space));

	space->book = book;
	space->pid = pid;
	space->number = ++book->space_count;
	space->outdated = true;
	return space;
}

void
space_destroy(struct space *space)
{
	if (space->maps)
		fclose(space->maps);
	free_mappings(&space->next);
	free_mappings(&space->now);
	free(space);
}

void
space_outdate(struct space *space)
{
	space->outdated = true;
}

/* The first way finds even a deleted file, and the last outlives the process.
 */
static bool
open_module(const struct space *space, const struct module *module,
	    struct elf_file *file)
{
	char *paths[] = {
		xasprintf("/proc/%d/map_files/%" PRIxPTR "-%" PRIxPTR,
			  (int)space->pid, module->range.start,
			  module->range.end),
		xasprintf("/proc/%d/root%s", (int)space->pid, module->path),
		xstrdup(module->path),
	};
	struct vpd_error ignored;
	bool opened = false;

	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		opened = opened || elf_file_open(file, paths[i], &ignored);
		free(paths[i]);
	}
	return opened;
}

static void
identify(const struct space *space, struct module *module)
{
	const uint64_t size = module->range.end - module->range.start;
	struct elf_file file;

	module->bias = module->range.start - module->offset;
	if (!is_file(module) || !open_module(space, module, &file)) {
		module->id = xstrdup("");
		return;
	}
	module->id = xstrdup(file.id);
	for (size_t i = 0; i < file.code_count; i++) {
		const struct elf_segment *code = &file.code[i];

		if (code->offset < module->offset + size &&
		    module->offset < code->offset + code->size) {
			module->bias += code->offset - code->address;
			break;
		}
	}
	elf_file_close(&file);
}

static struct vpd_table *
add_row(const struct space *space, enum vpd_table_kind kind)
{
	struct vpd_table *table = vpd_stream_ensure_table(
		vpd_recording_system(space->book->batch), kind);

	vpd_table_add_row(table);
	vpd_table_set(table, VPD_SPACE, space->number);
	return table;
}

static void
add_module(const struct space *space, struct module *module)
{
	struct vpd_recording *batch = space->book->batch;
	struct vpd_table *table = add_row(space, VPD_TABLE_MODULES);

	if (!module->id)
		identify(space, module);
	module->edition = space->book->edition + 1;
	vpd_table_set(table, VPD_ADDRESS, (int64_t)module->range.start);
	vpd_table_set(table, VPD_SIZE,
		      (int64_t)(module->range.end - module->range.start));
	vpd_table_set(table, VPD_BIAS, (int64_t)module->bias);
	vpd_table_set(table, VPD_PATH,
		      vpd_recording_intern(batch, module->path));
	if (module->id[0])
		vpd_table_set(table, VPD_BUILD_ID,
			      vpd_recording_intern(batch, module->id));
	vpd_table_set(table, VPD_KIND,
		      strcmp(module->path, space->program) == 0
			      ? VPD_MODULE_PROGRAM
			      : VPD_MODULE_LIBRARY);
}

/* Whether it points into code, whose module is then in the recording. */
static bool
keeps_as_code(const struct space *space, uintptr_t word)
{
	struct module *module = module_at(space, word);

	if (module && module->edition != space->book->edition + 1)
		add_module(space, module);
	return module != NULL;
}

/* Only a saved frame pointer is of use, and that points up the copy. */
static bool
points_up(uintptr_t word, uintptr_t from, uintptr_t end)
{
	return word >= from && word < end && word % sizeof(word) == 0;
}

static void
scrub(const struct space *space, const struct raw_stack *stack, size_t count,
      char *text)
{
	const uintptr_t end = stack->sp + count * sizeof(uintptr_t);
	uint32_t left_out = 0;

	for (size_t i = 0; i < count; i++) {
		const uintptr_t at = stack->sp + i * sizeof(uintptr_t);
		const uintptr_t word = stack->words[i];
		const bool is_distance = points_up(word, at, end);

		if (!is_distance && !keeps_as_code(space, word)) {
			left_out++;
			continue;
		}
		text = stack_copy_put(text, left_out, is_distance,
				      is_distance ? word - at : word);
		left_out = 0;
	}
	*text = '\0';
}

/* The kernel's copy runs on into whatever is mapped after the stack. */
static size_t
words_on_stack(const struct space *space, const struct raw_stack *stack)
{
	const struct range *range =
		find_range(space->now.writable, space->now.writable_count,
			   sizeof(*range), stack->sp);

	return range ? MIN(stack->word_count,
			   (range->end - stack->sp) / sizeof(uintptr_t))
		     : stack->word_count;
}

static void
write_stack(const struct space *space, const struct raw_stack *stack,
	    size_t count, const char *text)
{
	const uintptr_t end = stack->sp + count * sizeof(uintptr_t);
	struct vpd_table *table = add_row(space, VPD_TABLE_STACKS);

	vpd_table_set(table, VPD_STACK, space->book->stack_count);
	vpd_table_set(table, VPD_MACHINE, perf_machine);
	keeps_as_code(space, stack->pc);
	vpd_table_set(table, VPD_PC, (int64_t)stack->pc);
	if (stack->sp == 0)
		return;
	vpd_table_set(table, VPD_SP, (int64_t)stack->sp);
	if (keeps_as_code(space, stack->lr))
		vpd_table_set(table, VPD_LR, (int64_t)stack->lr);
	if (points_up(stack->fp, stack->sp, end))
		vpd_table_set(table, VPD_FP, (int64_t)stack->fp);
	if (points_up(stack->thumb_fp, stack->sp, end))
		vpd_table_set(table, VPD_THUMB_FP, (int64_t)stack->thumb_fp);
	vpd_table_set(table, VPD_SIZE, (int64_t)(end - stack->sp));
	vpd_table_set(table, VPD_WORDS,
		      vpd_recording_intern(space->book->batch, text));
}

bool
space_prepare(struct space *space, const struct raw_stack *stack,
	      int64_t now_ns)
{
	/* Threads that are not sampled map code unseen. */
	space->outdated |=
		!space->maps && !module_at(space, stack->pc) &&
		!find_range(space->now.writable, space->now.writable_count,
			    sizeof(struct range), stack->pc);
	begin_reading(space, now_ns);
	if (space->maps) {
		read_piece(space);
		return false;
	}
	for (size_t i = 0; i < stack->word_count; i++) {
		struct module *module = module_at(space, stack->words[i]);

		if (module && !module->id) {
			identify(space, module);
			return false;
		}
	}
	return true;
}

int64_t
space_add_stack(struct space *space, const struct raw_stack *stack)
{
	static char text[PERF_STACK_WORDS * STACK_COPY_WORD_CHARS + 1];
	struct written_stack *written;
	uint32_t checksum;
	size_t count;

	count = words_on_stack(space, stack);
	scrub(space, stack, count, text);

	/* A thread sleeps in the same few places again and again. */
	checksum = (uint32_t)crc32((uint32_t)stack->lr, (const Bytef *)text,
				   (uInt)strlen(text));
	written = &space->written[checksum % REMEMBERED_STACKS];
	if (written->edition != space->book->edition + 1 ||
	    written->checksum != checksum || written->pc != stack->pc ||
	    written->sp != stack->sp) {
		*written = (struct written_stack){ checksum,
						   space->book->edition + 1,
						   stack->pc, stack->sp,
						   ++space->book->stack_count };
		write_stack(space, stack, count, text);
	}
	return written->number;
}
