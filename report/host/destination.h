/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/error.h"

/*
 * Every file that is made from a recording goes through here. It takes its
 * place only once it is whole, so that a failure or a signal leaves what was
 * there, and only the place of an empty file or of our own of the same kind.
 * "-", a pipe or a device is written directly.
 */

enum destination_kind {
	DESTINATION_VPD,
	DESTINATION_CSV,
	DESTINATION_XML,
	DESTINATION_PERFETTO,
	DESTINATION_JUNIT,
	DESTINATION_PAGE,
	DESTINATION_CHART, /* the caller knows whose it is */
};

struct destination {
	FILE *file;
	char *name;   /* as the user gave it */
	char *target; /* NULL when writing directly */
	char *draft;
	struct destination *next; /* of those that have a draft */
};

/** Whether vivscope wrote the file at `path` as this kind of output. */
bool destination_is_own(const char *path, enum destination_kind kind);

/** Whether destination_open() would agree to the name. Changes nothing. */
bool destination_check(const char *name, enum destination_kind kind,
		       struct vpd_error *error);

/** Fails, with the words for a file that is someone else's. */
bool destination_refuse(const char *name, enum destination_kind kind,
			struct vpd_error *error);

/** destination_finish() follows, also after a failure. */
bool destination_open(struct destination *output, const char *name,
		      enum destination_kind kind, struct vpd_error *error);

/** Closes the file, and waits until all of it is on the medium. */
bool destination_close(struct destination *output, struct vpd_error *error);

/** Gives a closed file its name. */
bool destination_commit(struct destination *output, struct vpd_error *error);

/** Removes what was not committed. */
void destination_finish(struct destination *output);
