/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * What a recording holds: its streams, their tables and their properties.
 * Every number and key here is in recorded files, so none ever changes.
 *
 * Any column may be absent, and any cell VPD_NONE: both mean "not measured".
 * A row that spans time has its end in TIME and its length in ELAPSED.
 */

/** Stream 0 is the system. Readers number the others from 1. */
#define VPD_SYSTEM_STREAM 0U

enum vpd_stream_kind {
	VPD_STREAM_SYSTEM = 0,
	VPD_STREAM_SURFACE = 1,
	VPD_STREAM_DISPLAY = 2,
	VPD_STREAM_GPU = 3,
	/* A client's wl_surface as a recorded compositor sees it. */
	VPD_STREAM_CLIENT = 4,
};

enum vpd_table_kind {
	/*
	 * Surface: a row per swap. TIME is the swap's return. FRAME counts
	 * from 0, and skips where records were lost. Frame 0 has no ELAPSED
	 * and no split, since no swap came before it. Columns: frame.def,
	 * TID, and the PROGRAM of the slowest call.
	 */
	VPD_TABLE_FRAMES = 1,
	/*
	 * Surface: FRAME reached the display at TIME. KIND (enum
	 * vpd_present_source), FLAGS (enum vpd_present_flag), SEQUENCE,
	 * REFRESH, CALLBACK_LEAD. A discarded frame has the TIME of its swap.
	 */
	VPD_TABLE_PRESENTS = 2,
	/*
	 * Surface: a call to the display that the application made. TIME (its
	 * return), ELAPSED, KIND (enum vpd_display_call), TID, and the FRAME
	 * that it shows, where that is known.
	 */
	VPD_TABLE_DISPLAY_CALLS = 3,
	/*
	 * Surface: the GPU finished FRAME at TIME, after GPU_BUSY of work on
	 * it where that is known. FLAGS (enum vpd_reading_flag).
	 */
	VPD_TABLE_COMPLETIONS = 4,
	/* Surface: TIME (the frame's), FRAME and its hardware counters. */
	VPD_TABLE_FRAME_COUNTERS = 5,
	/* Surface: COUNT calls of NAME took ELAPSED, up to FRAME and TIME. */
	VPD_TABLE_CALLS = 6,
	/* Surface: COUNT draws of PROGRAM in FRAME took GPU_BUSY. TIME. */
	VPD_TABLE_DRAWS = 7,
	/* Display: vblank number SEQUENCE came at TIME. May skip vblanks. */
	VPD_TABLE_VBLANKS = 8,
	/*
	 * GPU: TIME, ELAPSED, GPU_BUSY, the growth of hardware counters, and
	 * FLAGS (enum vpd_reading_flag).
	 */
	VPD_TABLE_GPU_INTERVALS = 9,
	/* GPU: the state at one instant. TIME, GPU_UNITS (enum vpd_gpu_unit).
	 */
	VPD_TABLE_GPU_POLLS = 10,
	/*
	 * System: a job on the 3D core. TIME (done), ELAPSED (on the GPU),
	 * GPU_QUEUED, PID, NAME (of the process), FLAGS (enum
	 * vpd_reading_flag). Estimated jobs of different processes may overlap.
	 */
	VPD_TABLE_GPU_JOBS = 11,
	/*
	 * System: looks at the application's threads, around a long frame and
	 * while one is held. TIME (the same for a whole round), PID, TID, NAME,
	 * THREAD_STATE (enum vpd_thread_state), DETAIL (the system call and its
	 * file), THREAD_REST (enum vpd_thread_rest), THREAD_WAIT, and the CPU
	 * and RUNQUEUE of the ELAPSED since the round before. A round has the
	 * render threads, and leaves out others that have not run since their
	 * last row. TID 0 stands for threads that ended unseen.
	 *
	 * Version 0.1 looked only while a frame was overdue, and wrote
	 * CPU_TOTAL and RUNQUEUE_TOTAL in place of the last five.
	 */
	VPD_TABLE_THREADS = 12,
	/*
	 * System: TIME and any of CPU_CLOCK, GPU_CLOCK, GPU_CLOCK_64THS and
	 * TEMPERATURE, each of which holds until its next reading; or
	 * DDR_READ_BYTES and DDR_WRITE_BYTES over ELAPSED.
	 */
	VPD_TABLE_SYSTEM = 13,
	/*
	 * System: process PID, called NAME, at TIME. GPU_MEMORY; or GPU_BUSY
	 * or CPU over ELAPSED. CPU rows name who had the CPU while a recorded
	 * thread waited for it.
	 */
	VPD_TABLE_PROCESSES = 14,
	/* System: TIME, KIND (enum vpd_event), and what that kind lists. */
	VPD_TABLE_EVENTS = 15,
	/* System: NAME (what), DETAIL (why) and FIX. */
	VPD_TABLE_NOT_MEASURED = 16,
	/* System: a linked program. TIME, PID, COMPILE, and program.def. */
	VPD_TABLE_PROGRAMS = 17,
	/*
	 * Client: TIME, KIND (enum vpd_client_event), FRAME (the count of
	 * commits with a buffer, its own or a subsurface's), FLAGS (enum
	 * vpd_client_flag), and for an upload ELAPSED and UPLOAD_BYTES.
	 */
	VPD_TABLE_CLIENT_EVENTS = 18,
	/*
	 * System: what thread TID of PID is to the process DRAWER_PID, as known
	 * at TIME. KIND (enum vpd_thread_role), NAME, DETAIL (the name of its
	 * process), NICE, and its CPU and RUNQUEUE in COUNT ordinary frames
	 * that took ELAPSED, since its last row.
	 */
	VPD_TABLE_THREAD_ROLES = 19,
	/*
	 * System: thread TID of PID was at STACK for the ELAPSED up to TIME.
	 * KIND (enum vpd_stack_sample).
	 */
	VPD_TABLE_STACK_SAMPLES = 20,
	/*
	 * System, with no TIME: copy number STACK, taken in SPACE. MACHINE, PC
	 * and, where the kernel gave them, SP, LR, FP, THUMB_FP, and the WORDS
	 * (see stack-copy.h) of the SIZE bytes from SP up.
	 */
	VPD_TABLE_STACKS = 21,
	/*
	 * System, with no TIME: SIZE bytes of code at ADDRESS in SPACE. PATH,
	 * BUILD_ID, BIAS, KIND (enum vpd_module). A row may come again.
	 */
	VPD_TABLE_MODULES = 22,
};

enum vpd_present_source {
	VPD_PRESENT_FEEDBACK = 1, /* wp_presentation */
	VPD_PRESENT_FLIP_EVENT = 2,
	VPD_PRESENT_LOG = 3,      /* another tool's log */
	VPD_PRESENT_SCREEN = 4,   /* a plane had another framebuffer */
	VPD_PRESENT_CALLBACK = 5, /* the compositor had drawn with it */
};

/* The low four are wp_presentation's own. */
enum vpd_present_flag {
	VPD_PRESENT_VSYNC = 1 << 0,
	VPD_PRESENT_HW_CLOCK = 1 << 1,
	VPD_PRESENT_HW_COMPLETION = 1 << 2,
	VPD_PRESENT_ZERO_COPY = 1 << 3,
	VPD_PRESENT_DISCARDED = 1 << 4,
};

enum vpd_display_call {
	VPD_CALL_PAN = 1, /* or a KMS call that blocks and gives no event */
	VPD_CALL_WAIT_FOR_VSYNC =
		2,              /* FBIO_WAITFORVSYNC or DRM's WAIT_VBLANK */
	VPD_CALL_PAGE_FLIP = 3, /* legacy or atomic */
};

enum vpd_reading_flag {
	VPD_READING_ESTIMATE = 1 << 0,
	VPD_READING_IMPOSSIBLE = 1 << 1, /* kept, but never used or plotted */
	VPD_READING_UPPER_BOUND = 1 << 2,
};

/* Bits 1 to 7 are those of the idle register, inverted: set means working. */
enum vpd_gpu_unit {
	VPD_GPU_WORKING = 1 << 0, /* the core as a whole */
	VPD_GPU_DE = 1 << 1,
	VPD_GPU_PE = 1 << 2,
	VPD_GPU_SH = 1 << 3,
	VPD_GPU_PA = 1 << 4,
	VPD_GPU_SE = 1 << 5,
	VPD_GPU_RA = 1 << 6,
	VPD_GPU_TX = 1 << 7,
	VPD_GPU_UNITS_UNREAD = 1 << 8, /* only VPD_GPU_WORKING is known */
};

enum vpd_thread_state {
	VPD_THREAD_UNKNOWN = 0, /* asleep, and the kernel did not say where */
	VPD_THREAD_RUNNING = 1, /* or runnable: the totals tell them apart */
	VPD_THREAD_IO = 2,
	VPD_THREAD_LOCK = 3, /* a futex: mutex, condition variable or join */
	VPD_THREAD_EVENT_LOOP = 4,
	VPD_THREAD_TIMER = 5,
	VPD_THREAD_DISPLAY = 6,
	VPD_THREAD_GPU = 7,
	VPD_THREAD_PAGE_FAULT = 8,
	VPD_THREAD_STOPPED = 9,
	VPD_THREAD_ENDED = 11,
};

/* Whether a thread is in the wait that it returns to between frames. */
enum vpd_thread_rest {
	VPD_REST_HELD = 0,
	VPD_REST_IN_LOOP = 1,
	VPD_REST_NOT_KNOWN = 2,
	VPD_REST_IN_SWAP = 3, /* or in another wait for the display or GPU */
};

enum vpd_thread_role {
	VPD_ROLE_OCCASIONAL = 0, /* a frame may wait for it now and then */
	VPD_ROLE_FRAME = 1,      /* works for ordinary frames */
	VPD_ROLE_BYSTANDER = 2,  /* works on, whatever the frames do */
	VPD_ROLE_COMPOSITOR = 3,
};

enum vpd_stack_sample {
	VPD_STACK_COMPUTING = 1,
	VPD_STACK_ASLEEP = 2,
	/* With no STACK: the thread's samples were kept for this stretch. */
	VPD_STACK_WATCHED = 3,
};

enum vpd_module {
	VPD_MODULE_LIBRARY = 0,
	VPD_MODULE_PROGRAM = 1,
};

enum vpd_event {
	/* COUNT records of PID were lost, or the recorder was away ELAPSED. */
	VPD_EVENT_GAP = 1,
	/* vivscope itself held the GPU for ELAPSED. */
	VPD_EVENT_INTRUSION = 2,
	/* PID ended; DETAIL says how, and COUNT is its exit status. */
	VPD_EVENT_EXIT = 3,
	/* The swap of FRAME on STREAM had lasted ELAPSED, and never returned.
	 */
	VPD_EVENT_HUNG_SWAP = 4,
	/*
	 * The 3D core was first seen powered off, and first seen on again.
	 * galcore gives them only as a pair, around a wake-up.
	 */
	VPD_EVENT_GPU_OFF = 5,
	VPD_EVENT_GPU_ON = 6,
	/* Something that the reader should know, in DETAIL. */
	VPD_EVENT_NOTE = 7,
	/* Recording began and ended. */
	VPD_EVENT_START = 8,
	VPD_EVENT_STOP = 9,
	/* Frames may have gone unrecorded, uncounted. Another row says why. */
	VPD_EVENT_LOST = 10,
	/* PID destroyed the surface that is STREAM. */
	VPD_EVENT_CLOSED = 11,
	/* The kernel had every screen off (COUNT 0), or COUNT of them on. */
	VPD_EVENT_SCREENS = 12,
	/* The CPU quota of cgroup NAME held PID for COUNT ns of ELAPSED. */
	VPD_EVENT_THROTTLED = 13,
	/* PID, called NAME, has the GPU's device open. */
	VPD_EVENT_GPU_USER = 14,
	/* The mark in DETAIL is current, up to the next. */
	VPD_EVENT_MARK = 15,
	/* The next frame of STREAM was under way, and a crop took it away. */
	VPD_EVENT_CUT = 16,
};

enum vpd_client_event {
	VPD_CLIENT_COMMIT = 1,
	VPD_CLIENT_CALLBACK = 2, /* the compositor sent the frame callback */
	VPD_CLIENT_RELEASE = 3,
	VPD_CLIENT_UPLOAD = 4,
};

enum vpd_client_flag {
	/* The commit, or that of the callback, showed nothing new by itself. */
	VPD_CLIENT_NO_PICTURE = 1 << 0,
};

/*
 * Properties are text, and the report shows every one. These are the keys
 * that it also acts on. Numbers are decimal, with a point.
 */

/* System */
#define VPD_KEY_SOURCE_FORMAT "format" /* set by a reader of other files */
#define VPD_KEY_SAMPLED "sampled"      /* "1": rows are not every frame */
#define VPD_KEY_WRITER                                                         \
	"writer" /* "vivscope" for a .vpd file that we exported */
/* The program alone, with a backslash before each space. */
#define VPD_KEY_COMMAND "command"
#define VPD_KEY_RECORDER_PID "recorder_pid"
#define VPD_KEY_SOC "soc"
#define VPD_KEY_KERNEL "kernel"
#define VPD_KEY_MODE_PREFIX "mode." /* mode.counters = what it disturbs */
#define VPD_KEY_CPU_MAX_KHZ "cpu.max_khz"
#define VPD_KEY_DDR_PEAK "ddr.peak_bytes_per_s"
#define VPD_KEY_DDR_MASTER "ddr.master" /* "all", "gpu3d", ... */
/* Surface and client */
#define VPD_KEY_PROCESS "process"
#define VPD_KEY_PID "pid"
#define VPD_KEY_SURFACE "surface"   /* the handle, as 0x... */
#define VPD_KEY_SURFACE_TYPE "type" /* window, pbuffer, pixmap, shm, screen */
#define VPD_TYPE_CURSOR "cursor" /* found out too late; its frames are none */
#define VPD_KEY_PLATFORM "platform" /* wayland, gbm, fbdev, x11, ... */
/* "screen": it had no hook. TIME is when a frame was shown, TID the main
 * thread. "compositor": likewise, but TIME is when that read the commit. */
#define VPD_KEY_SEEN_BY "seen_by"
#define VPD_KEY_WIDTH "width"
#define VPD_KEY_HEIGHT "height"
#define VPD_KEY_RENDERER "renderer"
#define VPD_KEY_TOOLKIT "toolkit"             /* "Qt 6.4.2", "SDL" */
#define VPD_KEY_FIRST_FRAME_S "first_frame_s" /* from the process's start */
#define VPD_KEY_MAX_SWAP_INTERVAL "max_swap_interval"
#define VPD_KEY_ENV_PREFIX "env."       /* env.FB_MULTI_BUFFER */
#define VPD_KEY_COMPOSITOR "compositor" /* the name of its process */
#define VPD_KEY_COMPOSITOR_PID "compositor_pid"
/* Of a Weston that draws or shows it: drm, fbdev, headless, ... */
#define VPD_KEY_WESTON_BACKEND "weston_backend"
/* A log's display times came this long after each repaint, from a timer. */
#define VPD_KEY_WESTON_TIMER_MS "weston_timer_ms"
/* Display, or a surface that knows its display */
#define VPD_KEY_MODE_HZ "mode_hz"
/* GPU, and display for the name */
#define VPD_KEY_NAME "name"
#define VPD_KEY_DRIVER "driver" /* galcore, etnaviv */
/* The mean rate of polls. Rows inside a run of equal polls may be left out. */
#define VPD_KEY_POLL_HZ "poll_hz"
/*
 * galcore: the bits of the idle register that count as work. Where it is
 * absent, a poll with every unit at work is of a core that had no clock.
 */
#define VPD_KEY_UNIT_BITS "unit_bits"
#define VPD_KEY_DRIVER_VERSION "driver_version"
#define VPD_KEY_MODEL "model"   /* GC2000 */
#define VPD_KEY_CORE "core"     /* 3d, 2d */
#define VPD_KEY_METHOD "method" /* of GPU_BUSY: cycle-registers */
#define VPD_KEY_VENDOR_BUSY "vendor_busy_percent" /* where it is wrong */
