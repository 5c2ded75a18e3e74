/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "vpd/column.h"
#include "vpd/counter.h"
#include "vpd/schema.h"

/** Rows of one kind, as columns in ascending order of id. */
struct vpd_table {
	enum vpd_table_kind kind;
	size_t row_count;
	struct vpd_column **columns;
	size_t column_count;
};

struct vpd_table *vpd_table_create(enum vpd_table_kind kind);
void vpd_table_destroy(struct vpd_table *table);

/** Drops every row and column. */
void vpd_table_clear(struct vpd_table *table);

/** The table's name in exports, or NULL for a kind from a later release. */
const char *vpd_table_name(enum vpd_table_kind kind);

/** Starts a row whose cells are all VPD_NONE. */
void vpd_table_add_row(struct vpd_table *table);

/** Sets a cell of the last row. */
void vpd_table_set(struct vpd_table *table, uint32_t id, int64_t value);

/** The column, made if need be, for a reader that fills many rows at once. */
struct vpd_column *vpd_table_ensure_column(struct vpd_table *table,
					   uint32_t id);

/** NULL if the table is NULL or lacks it. Look up once, outside a loop. */
const struct vpd_column *vpd_table_column(const struct vpd_table *table,
					  uint32_t id);

/** One cell, or VPD_NONE. */
int64_t vpd_table_get(const struct vpd_table *table, uint32_t id, size_t row);

static inline size_t
vpd_table_rows(const struct vpd_table *table)
{
	return table ? table->row_count : 0;
}

/** Puts the rows in order of TIME; equal ones keep their order. */
void vpd_table_sort(struct vpd_table *table);

/** Keeps rows `first` up to, but not including, `end`. */
void vpd_table_keep(struct vpd_table *table, size_t first, size_t end);
