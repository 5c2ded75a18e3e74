/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/** Names a process's namespace of this kind: "net", "mnt". 0 if not known. */
ino_t sandbox_namespace(pid_t pid, const char *kind);

/** Whether that is known to be another than the recorder's. */
bool sandbox_is_apart(pid_t pid, const char *kind);

/** A socket in the process's network namespace, or -1 if the kernel says no. */
int sandbox_make_socket(pid_t pid);
