/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Before a swap: joins a recorder that has come. True if one listens. */
bool rejoin_before_swap(void);

/** After a recorded swap, in a visit: leaves a recorder that has died. */
void rejoin_after_swap(int64_t now_ns);
