/* SPDX-License-Identifier: MIT */
#include "report/host/page/ranking.h"

#include <stdbool.h>
#include <stdlib.h>

#include "vpd/alloc.h"

void
ranking_init(struct ranking *ranking, size_t capacity)
{
	*ranking = (struct ranking){
		.entries = xcalloc(capacity + 1, sizeof(*ranking->entries)),
		.capacity = capacity,
	};
}

void
ranking_finish(struct ranking *ranking)
{
	free(ranking->entries);
}

static bool
is_lower(struct ranked a, struct ranked b)
{
	return a.score < b.score || (a.score == b.score && a.index > b.index);
}

/* The entries are a heap with the lowest at its root. */
static void
replace_lowest(struct ranking *ranking, struct ranked entry)
{
	struct ranked *heap = ranking->entries;
	size_t at = 0;

	for (size_t child = 1; child < ranking->count; child = 2 * at + 1) {
		if (child + 1 < ranking->count &&
		    is_lower(heap[child + 1], heap[child]))
			child++;
		if (!is_lower(heap[child], entry))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = entry;
}

void
ranking_offer(struct ranking *ranking, double score, size_t index)
{
	const struct ranked entry = { score, index };
	struct ranked *heap = ranking->entries;
	size_t at = ranking->count;

	if (ranking->count == ranking->capacity) {
		if (is_lower(heap[0], entry))
			replace_lowest(ranking, entry);
		return;
	}
	for (; at > 0 && is_lower(entry, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
	ranking->count++;
}

static int
highest_first(const void *left, const void *right)
{
	const struct ranked *a = left;
	const struct ranked *b = right;

	return (int)is_lower(*a, *b) - (int)is_lower(*b, *a);
}

void
ranking_sort(struct ranking *ranking)
{
	qsort(ranking->entries, ranking->count, sizeof(*ranking->entries),
	      highest_first);
}
