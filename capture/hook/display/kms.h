/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/module.h"

/** The DRM descriptor from which an event is due, or -1. Takes no lock. */
int kms_awaited_fd(void);

/** What the application has read from that descriptor. */
void kms_note_events(const char *bytes, size_t size);

/** An atomic commit that has returned also shows the frame now in its swap. */
void kms_share_commit(struct hook_ioctl *call);
