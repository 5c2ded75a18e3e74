# SPDX-License-Identifier: MIT
"""The GPU scheduler's tracepoints in tracefs's binary form, for three eras of the kernel.

The fields are those of gpu_scheduler_trace.h, and the pages those of ring_buffer.c.
"""

import struct

PAGE_BYTES = 4096
FIRST_ID = 900
COMMON = [("unsigned short", "common_type", 2), ("unsigned char", "common_flags", 1),
          ("unsigned char", "common_preempt_count", 1), ("int", "common_pid", 4)]
COUNTS = [("u32", "job_count", 4), ("int", "hw_job_count", 4)]
STEP_BITS = 27
TIME_EXTEND = 30


def placed(fields):
    offset = 0
    for kind, name, size in COMMON + fields:
        offset += -offset % size
        yield kind, name, offset, size
        offset += size


class Kernel:
    def __init__(self, events, job_fields, done_fields, long_bytes):
        self.events = events
        self.fields = [job_fields, job_fields, done_fields]
        self.long_bytes = long_bytes

    def header_page(self):
        data = 8 + self.long_bytes
        return ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_bytes};\tsigned:1;\n"
                f"\tfield: char data;\toffset:{data};\tsize:{PAGE_BYTES - data};\tsigned:0;")

    def format(self, step):
        return f"name: {self.events[step]}\nID: {FIRST_ID + step}\nformat:\n" + "".join(
            f"\tfield:{kind} {name};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
            for kind, name, offset, size in placed(self.fields[step]))

    def record(self, step, tid, number):
        values = {"common_type": FIRST_ID + step, "common_pid": tid, "fence_context": 15,
                  "fence_seqno": number, "fence": 0xc2000000 + number % 2 * 0x100}
        record = b""
        for _, name, offset, size in placed(self.fields[step]):
            record = record.ljust(offset, b"\0") + values.get(name, 0).to_bytes(size, "little")
        return record

    def pages(self, timed_records):
        """Twenty records fit in any page."""
        pages = b""
        for first in range(0, len(timed_records), 20):
            start_ns = last_ns = timed_records[first][0]
            data = b""
            for time_ns, record in timed_records[first:first + 20]:
                upper, step_ns = divmod(time_ns - last_ns, 1 << STEP_BITS)
                if upper:
                    data += struct.pack("<II", TIME_EXTEND, upper)
                data += struct.pack("<I", step_ns << 5 | len(record) // 4) + record
                last_ns = time_ns
            pages += (struct.pack("<Q", start_ns) + len(data).to_bytes(self.long_bytes, "little")
                      + data).ljust(PAGE_BYTES, b"\0")
        return pages


def before_6_17(name_field, long_bytes):
    fence = ("struct dma_fence *", "fence", long_bytes)
    return Kernel(("drm_sched_job", "drm_run_job", "drm_sched_process_job"),
                  [("struct drm_sched_entity *", "entity", long_bytes), fence, name_field,
                   ("uint64_t", "id", 8), *COUNTS], [fence], long_bytes)


NAME = ("__data_loc char[]", "name", 4)
FENCE = [("u64", "fence_context", 8), ("u64", "fence_seqno", 8)]
LINUX_5_15 = before_6_17(("const char *", "name", 4), long_bytes=4)
LINUX_6_1 = before_6_17(NAME, long_bytes=8)
LINUX_6_17 = Kernel(("drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done"),
                    [NAME, *COUNTS, ("__data_loc char[]", "dev", 4), *FENCE,
                     ("u64", "client_id", 8)], FENCE, long_bytes=8)
