/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"

/**
 * Makes a recording fit for outsiders, before anything is made from it.
 * Numbers stay. Text goes, unless share.c lists it as harmless, so a new
 * column or property is private until someone decides otherwise.
 *
 * Other programs become "program 1" and so on. The texts of `aliases` are
 * their true names, so recordings that are given the same one agree.
 */
void vpd_share(struct vpd_recording *recording, struct vpd_recording *aliases);
