/* SPDX-License-Identifier: MIT */
/*
 * While profiling is on, a commit returns once the GPU is done, and the driver
 * has added what it counted to a total that reading clears. Reading with a
 * context that is gone crashes old kernels, so we read straight after each
 * commit, with its context, and never at another time.
 */
#include <string.h>

#include "capture/hook/core/thread.h"
#include "capture/hook/drivers/galcore.h"
#include "vpd/util.h"

/* A counter's place: its byte offset in the first or second part. 0 is none. */
#define PART_WORDS 128U
#define P1(offset) (1U + (offset) / 4U)
#define P2(offset) (PART_WORDS + P1(offset))

struct place {
	uint32_t id;
	uint8_t in_layout[GALCORE_LAYOUT_COUNT];
	uint8_t second_half; /* from 6.2.2, where two units count apart */
};

/* clang-format off */
static const struct place places[] = {
	/*                               4.6, 5.0 6.2.2    6.2.4 on */
	{ VPD_GPU_CYCLES,              { P1(20),  0,       0       }, 0 },
	{ VPD_GPU_READ,                { P1(32),  P2(208), P2(244) }, 0 },
	{ VPD_GPU_WRITE,               { P1(36),  P2(212), P2(248) }, 0 },
	{ VPD_GPU_TOTAL_CYCLES,        { P1(24),  P2(200), P2(236) }, 0 },
	{ VPD_GPU_IDLE_CYCLES,         { P1(28),  P2(204), P2(240) }, 0 },
	{ VPD_VS_INSTRUCTIONS,         { P1(64),  P1(88),  P1(88)  }, 0 },
	{ VPD_VS_BRANCHES,             { P1(72),  P1(96),  P1(96)  }, 0 },
	{ VPD_VS_TEXTURE_LOADS,        { P1(76),  P1(100), P1(100) }, 0 },
	{ VPD_VS_VERTICES,             { P1(68),  P1(92),  P1(92)  }, 0 },
	{ VPD_PS_INSTRUCTIONS,         { P1(56),  P1(80),  P1(80)  }, 0 },
	{ VPD_PS_BRANCHES,             { P1(80),  P1(104), P1(104) }, 0 },
	{ VPD_PS_TEXTURE_LOADS,        { P1(84),  P1(108), P1(108) }, 0 },
	{ VPD_PS_PIXELS,               { P1(60),  P1(84),  P1(84)  }, 0 },
	{ VPD_SHADER_CYCLES,           { 0,       P1(68),  P1(68)  }, 0 },
	{ VPD_PA_VERTICES,             { P1(88),  P1(144), P1(144) }, 0 },
	{ VPD_PA_PRIMITIVES_IN,        { P1(92),  P1(148), P1(148) }, 0 },
	{ VPD_PA_PRIMITIVES_OUT,       { P1(96),  P1(152), P1(152) }, 0 },
	{ VPD_PA_DEPTH_CLIPPED,        { P1(100), P1(156), P1(156) }, 0 },
	{ VPD_PA_REJECTED,             { P1(104), P1(160), P1(160) }, 0 },
	{ VPD_PA_CULLED,               { P1(108), P1(164), P1(164) }, 0 },
	{ VPD_SE_CULLED_TRIANGLES,     { P1(112), P1(196), P1(196) }, 0 },
	{ VPD_SE_CULLED_LINES,         { P1(116), P1(200), P1(200) }, 0 },
	{ VPD_RA_PIXELS,               { P1(120), P1(260), P1(260) }, 0 },
	{ VPD_RA_QUADS,                { P1(124), P1(252), P1(252) }, 0 },
	{ VPD_RA_QUADS_AFTER_EARLY_Z,  { P1(128), P1(256), P1(256) }, 0 },
	{ VPD_RA_PRIMITIVES,           { P1(132), P1(248), P1(248) }, 0 },
	{ VPD_RA_PIPE_MISSES,          { P1(136), P1(272), P1(272) }, 0 },
	{ VPD_RA_PREFETCH_MISSES,      { P1(140), P1(280), P1(280) }, 0 },
	{ VPD_RA_CULLED_QUADS,         { 0,       P1(288), P1(288) }, 0 },
	{ VPD_TX_BILINEAR,             { P1(148), P1(308), P1(308) }, 0 },
	{ VPD_TX_TRILINEAR,            { P1(152), P1(312), P1(312) }, 0 },
	{ VPD_TX_DISCARDED,            { P1(156), P1(316), P1(316) }, 0 },
	{ VPD_TX_REQUESTS,             { P1(160), P1(320), P1(320) }, 0 },
	{ VPD_TX_MEMORY_READS,         { P1(164), 0,       0       }, 0 },
	{ VPD_TX_READ,                 { P1(168), 0,       0       }, 0 },
	{ VPD_TX_CACHE_MISSES,         { P1(172), P1(324), P1(324) }, P1(332) },
	{ VPD_TX_HIT_TEXELS,           { P1(176), 0,       0       }, 0 },
	{ VPD_TX_MISSED_TEXELS,        { P1(180), 0,       0       }, 0 },
	{ VPD_PE_COLOR_KILLED,         { P1(40),  P1(36),  P1(36)  }, P1(52) },
	{ VPD_PE_DEPTH_KILLED,         { P1(44),  P1(40),  P1(40)  }, P1(56) },
	{ VPD_PE_COLOR_DRAWN,          { P1(48),  P1(44),  P1(44)  }, P1(60) },
	{ VPD_PE_DEPTH_DRAWN,          { P1(52),  P1(48),  P1(48)  }, P1(64) },
	{ VPD_MC_PIPELINE_READ,        { P1(184), 0,       0       }, 0 },
	{ VPD_MC_IP_READ,              { P1(188), 0,       0       }, 0 },
	{ VPD_MC_PIPELINE_WRITE,       { P1(192), 0,       0       }, 0 },
	{ VPD_AXI_READ_STALLS,         { P1(196), P2(160), P2(196) }, 0 },
	{ VPD_AXI_WRITE_STALLS,        { P1(200), P2(164), P2(200) }, 0 },
	{ VPD_AXI_DATA_STALLS,         { P1(204), P2(168), P2(204) }, 0 },
};
/* clang-format on */

struct frame_counts {
	uint64_t measured; /* bit n: places[n] */
	int64_t values[ARRAY_LENGTH(places)];
	int64_t previous_swap_ns;
	bool estimated;
};

static __thread struct frame_counts frame;

/* Counters are read under the lock, so that no context is freed meanwhile. */
static uint32_t detach_count;
static bool is_counting;

/* Puts the part after words[0], where the context was, as the places count. */
static bool
read_part(const struct galcore_device *device, enum galcore_command command,
	  uint32_t context, uint32_t words[PART_WORDS])
{
	struct galcore_payload payload = { { context } };
	bool has_context;

	if (galcore_send(device, &device->core_3d, command, &payload) !=
	    GALCORE_OK)
		return false;
	/* A 5.0.11 built without contexts has its counters in that place. */
	has_context = device->release->counters != GALCORE_LAYOUT_4_6 ||
		      payload.words[0] == context;
	memcpy(&words[has_context ? 0 : 1], payload.words,
	       sizeof(payload.words));
	return true;
}

static bool
is_summed_over_pipes(uint32_t id)
{
	return id == VPD_GPU_READ || id == VPD_GPU_WRITE ||
	       (id >= VPD_PE_COLOR_KILLED && id <= VPD_PE_DEPTH_DRAWN);
}

/* Old drivers put a GC2000's total in one field and its idle in the next. */
static uint32_t
true_id(const struct galcore_device *device, uint32_t id)
{
	if (device->release->counters != GALCORE_LAYOUT_4_6 ||
	    !galcore_has_moved_cycle_registers(&device->core_3d))
		return id;
	if (id == VPD_GPU_TOTAL_CYCLES)
		return VPD_GPU_CYCLES;
	return id == VPD_GPU_IDLE_CYCLES ? VPD_GPU_TOTAL_CYCLES : id;
}

static size_t
place_of(uint32_t id)
{
	size_t at = 0;

	while (places[at].id != id)
		at++;
	return at;
}

static void
add_counts(const struct galcore_device *device, uint32_t context)
{
	const enum galcore_counter_layout layout = device->release->counters;
	const uint32_t pipes = device->core_3d.pixel_pipes;
	const bool overcounts =
		(device->release->quirks & GALCORE_PIPES_SUMMED_TWICE) &&
		pipes > 1;
	uint32_t words[2 * PART_WORDS] = { 0 };

	if (!read_part(device, GALCORE_COUNTERS_1, context, words) ||
	    (layout != GALCORE_LAYOUT_4_6 &&
	     !read_part(device, GALCORE_COUNTERS_2, context,
			&words[PART_WORDS])))
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		const uint32_t id = true_id(device, places[i].id);
		const struct place *place =
			&places[id == places[i].id ? i : place_of(id)];
		int64_t value = words[place->in_layout[layout]];

		if (!place->in_layout[layout] ||
		    (id == VPD_GPU_IDLE_CYCLES &&
		     galcore_is_gc600(&device->core_3d)))
			continue;
		if (layout != GALCORE_LAYOUT_4_6 && place->second_half)
			value += words[place->second_half];
		/* With n equal pipes, the sum is (n + 1) / 2 times too high. */
		if (overcounts && is_summed_over_pipes(id))
			value = 2 * value / ((int64_t)pipes + 1);
		frame.values[i] += value;
		frame.measured |= UINT64_C(1) << i;
	}
	frame.estimated = overcounts;
}

void
galcore_counters_detach(void)
{
	hook_lock();
	__atomic_fetch_add(&detach_count, 1, __ATOMIC_RELAXED);
	hook_unlock();
}

uint32_t
galcore_counters_detaches(void)
{
	return __atomic_load_n(&detach_count, __ATOMIC_RELAXED);
}

/* What cannot be read now stays in the driver's total, for the next commit. */
bool
galcore_counters_collect(struct galcore_device *device, uint32_t context,
			 uint32_t detaches)
{
	struct galcore_profiling setting;
	bool was_counted;

	hook_lock();
	if (galcore_try_lock_profiler(device)) {
		is_counting =
			galcore_get_profiling(device, &setting) == GALCORE_OK &&
			galcore_is_counting(device, &setting);
		/* Context 0 is a NULL pointer that old drivers would follow. */
		if (is_counting && context != 0 && detaches == detach_count)
			add_counts(device, context);
		galcore_unlock_profiler(device);
	}
	was_counted = is_counting;
	hook_unlock();
	return was_counted;
}

static bool
is_impossible(int64_t length_ns)
{
	const int64_t fastest_cycles_per_ns = 2;
	const int64_t total = frame.values[place_of(VPD_GPU_TOTAL_CYCLES)];
	const int64_t idle = frame.values[place_of(VPD_GPU_IDLE_CYCLES)];

	if (!(frame.measured >> place_of(VPD_GPU_IDLE_CYCLES) & 1))
		return false;
	return idle - total > total / 100 ||
	       total - idle > fastest_cycles_per_ns * length_ns;
}

void
galcore_counters_end_frame(const struct hook_surface *surface, int64_t now_ns)
{
	const int64_t length_ns = now_ns - frame.previous_swap_ns;
	struct hook_row row;

	/* The first frame's counts begin at an unknown time. */
	if (frame.measured && frame.previous_swap_ns) {
		hook_row_init(&row, VPD_TABLE_FRAME_COUNTERS, surface->key,
			      now_ns);
		hook_row_add(&row, VPD_FRAME, surface->frame);
		hook_row_add(&row, VPD_FLAGS,
			     (frame.estimated ? VPD_READING_ESTIMATE : 0) |
				     (is_impossible(length_ns)
					      ? VPD_READING_IMPOSSIBLE
					      : 0));
		for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
			if (frame.measured >> i & 1)
				hook_row_add(&row, places[i].id,
					     frame.values[i]);
		}
		hook_emit_row(&row);
	}
	frame = (struct frame_counts){ .previous_swap_ns = now_ns };
}
