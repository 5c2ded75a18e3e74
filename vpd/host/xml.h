/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "vpd/recording.h"

/*
 * A whole recording as XML; docs/reference/formats.md shows the elements. XML
 * cannot hold every byte, so in a text a backslash starts \\ or \xNN.
 */

#define XML_LAYOUT_VERSION 1
/* A column that the catalogue lacks is an attribute of this and its id. */
#define XML_NUMBERED_COLUMN "counter_0x"

/** NULL for a kind from a later release. */
const char *xml_stream_kind_name(enum vpd_stream_kind kind);

/** Errors of writing stay in `file`. */
void xml_write(const struct vpd_recording *recording, FILE *file);
