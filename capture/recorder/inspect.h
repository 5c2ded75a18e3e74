/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What /proc tells of a process that runs. None of it stops the process. */

/** Returns true to end the visit, which then returns true as well. */
typedef bool (*file_visitor)(const char *path, void *data);

bool process_each_open_file(pid_t pid, file_visitor visit, void *data);
bool process_each_mapped_file(pid_t pid, file_visitor visit, void *data);

/** Whether the path of a file that it has mapped holds `part`. */
bool process_maps(pid_t pid, const char *part);

/** The back end that a Weston has loaded, such as "drm", to be freed; or NULL.
 */
char *process_weston_backend(pid_t pid);

/** A variable as it was at the start, to be freed. NULL if unset or empty. */
char *process_variable(pid_t pid, const char *name);

/** On the monotonic clock, to the tick. 0 if not known. */
int64_t process_start_ns(pid_t pid);
