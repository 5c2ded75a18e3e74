/* SPDX-License-Identifier: MIT */
#pragma once

/** Tells systemd, if it asks through NOTIFY_SOCKET, that programs may join. */
void notify_ready(void);
