# SPDX-License-Identifier: MIT
"""Made-up recordings with known contents, as vivscope's XML, for the report's tests."""

import random
import xml.etree.ElementTree as ET

MS = 1_000_000
PERIOD_NS = 16_667_000
START_NS = 1000 * 1000 * MS

# From vpd/schema.h.
FLIP_EVENT, FRAME_CALLBACK, VSYNC = 2, 5, 1
IMPOSSIBLE = 2
INTRUSION, START, STOP = 2, 8, 9
COMMIT, CALLBACK, RELEASE, UPLOAD = 1, 2, 3, 4


class Stream:
    def __init__(self, root, kind, properties):
        self.node = ET.SubElement(root, "stream", id=str(len(root)), kind=kind)
        self.tables = {}
        for name, value in properties.items():
            ET.SubElement(self.node, "property", name=name, value=str(value))

    def add(self, table, **cells):
        if table not in self.tables:
            self.tables[table] = ET.SubElement(self.node, "table", name=table)
        ET.SubElement(self.tables[table], "row", {
            name: value if isinstance(value, str) else str(int(value))
            for name, value in cells.items()})


class Surface(Stream):
    """An application that waits in its swap for its own flip on a 60 Hz display."""

    def __init__(self, root, properties, seed):
        super().__init__(root, "surface", properties)
        self.random = random.Random(seed)
        self.frame = 0
        self.now_ns = START_NS
        self.add("frames", time=self.now_ns, frame=0)

    def draw(self, count=1, cpu_ms=5, compile_ms=0, upload_ms=0, idle_ms=0, wait_ms=0, **cells):
        for _ in range(count):
            work_ns = round((cpu_ms * self.random.uniform(0.95, 1.05) + compile_ms + upload_ms)
                            * 1000) * 1000
            swap_ns = work_ns + idle_ms * MS
            elapsed_ns = ((swap_ns + wait_ms * MS) // PERIOD_NS + 1) * PERIOD_NS
            self.frame += 1
            self.now_ns += elapsed_ns
            self.add("frames", **{
                "time": self.now_ns, "frame": self.frame, "elapsed": elapsed_ns,
                "cpu": work_ns, "before_gl": idle_ms * MS, "cpu_before_gl": 0,
                "in_swap": elapsed_ns - swap_ns, "cpu_in_swap": 0, "runqueue": 0,
                "compile": compile_ms * MS, "upload": upload_ms * MS,
                "upload_bytes": upload_ms * 400_000, "swap_interval": 1,
                "draw_calls": 40, **cells})
            self.add("presents", time=self.now_ns, frame=self.frame, kind=FLIP_EVENT,
                     flags=VSYNC, sequence=(self.now_ns - START_NS) // PERIOD_NS)


class Scene:
    def __init__(self, **properties):
        self.root = ET.Element("vivscope", version="1", complete="true")
        self.system = Stream(self.root, "system", {"soc": "i.MX6Q", **properties})

    def stream(self, kind, **properties):
        return Stream(self.root, kind, properties)

    def surface(self, process="dashboard", pid=412, seed=1, **properties):
        return Surface(self.root, {"process": process, "pid": pid, "type": "window",
                                   "surface": hex(0x5a10 + len(self.root)), "width": 1280,
                                   "height": 720, **properties}, seed)

    def gpu(self, end_ns, busy_share):
        """Readings every 100 ms. `busy_share` is a function of seconds."""
        gpu = self.stream("gpu", driver="etnaviv", model="GC2000", core="3d",
                          method="cycle-counters")
        for time_ns in range(START_NS + 100 * MS, end_ns, 100 * MS):
            share = busy_share((time_ns - START_NS) / 1e9)
            gpu.add("gpu_intervals", time=time_ns, elapsed=100 * MS, gpu_busy=share * 100 * MS,
                    gpu_read=share * 9e6, gpu_write=share * 4e6,
                    ps_instructions=share * 24e6, ps_pixels=share * 2e6)
        return gpu

    def machine(self, end_ns):
        for step, time_ns in enumerate(range(START_NS, end_ns, 500 * MS)):
            self.system.add("system", time=time_ns, cpu_clock=996_000 if step % 9 else 792_000,
                            gpu_clock=528_000, gpu_clock_64ths=64,
                            temperature=52_000 + 300 * step)
            self.system.add("system", time=time_ns + 1, elapsed=500 * MS,
                            ddr_read_bytes=4e8 + step % 5 * 3e7, ddr_write_bytes=2e8)

    def save(self, path):
        ET.ElementTree(self.root).write(path, encoding="utf-8", xml_declaration=True)
        return path


def dashboard(process="dashboard", call="glLinkProgram", source="void main() {}"):
    """601 frames. Stalls: 100 and 400 compile, 200 uploads, 300 computes for longest."""
    scene = Scene(command=f"./{process}", **{"ddr.peak_bytes_per_s": 8_500_000_000})
    surface = scene.surface(process)
    for fault in ({"compile_ms": 18, "slowest_call": call, "slowest_call_time": 18 * MS},
                  {"upload_ms": 35}, {"cpu_ms": 60, "draw_calls": 900}, {"compile_ms": 20}):
        surface.draw(99)
        surface.draw(**fault)
    surface.draw(200)
    for program, cost_ms in ((3, 1), (6, 4)):
        scene.system.add("programs", time=START_NS, pid=412, program=program,
                         compile=(10 - program) * MS, link=2 * MS, vertex_source=source,
                         fragment_source=f"// costs {cost_ms} ms", uniforms="mat4 view")
        for frame in range(1, 11):
            surface.add("draws", time=START_NS + frame * PERIOD_NS, frame=frame,
                        program=program, count=2, gpu_busy=cost_ms * MS)
    for frame in range(1, 11):
        for name, count, time_ms in (("glDrawArrays", 40, 1), (call, 1, 3)):
            surface.add("calls", time=START_NS + frame * PERIOD_NS, frame=frame, name=name,
                        count=count, elapsed=time_ms * MS)
    scene.gpu(surface.now_ns, lambda time_s: 0.3 if time_s < 5 else 0.6)
    scene.machine(surface.now_ns)
    return scene


def desktop(client_name="player"):
    """A compositor at 60 fps, and a client that falls to 30 fps after 5 s."""
    scene = Scene()
    compositor = scene.surface("weston", pid=300)
    client = scene.surface(client_name, pid=500, platform="wayland", compositor="weston",
                           compositor_pid=300)
    seen = scene.stream("client", process=client_name, pid=500, type="egl", compositor_pid=300)
    for frame in range(660):
        compositor.draw(cpu_ms=2)
        scene.system.add("gpu_jobs", time=compositor.now_ns - 11 * MS, elapsed=2 * MS,
                         pid=300, name="weston")
        if frame < 480:
            cpu_ms = 5 if frame < 300 else 22
            start_ns = client.now_ns
            client.draw(cpu_ms=cpu_ms)
            scene.system.add("gpu_jobs", time=client.now_ns - MS, elapsed=4 * MS, pid=500,
                             name=client_name)
            for kind, time_ns in ((COMMIT, start_ns + cpu_ms * MS),
                                  (RELEASE, client.now_ns - 4 * MS), (CALLBACK, client.now_ns)):
                seen.add("client_events", time=time_ns, kind=kind, frame=frame)
    display = scene.stream("display", name="LVDS-1")
    for sequence in range(0, 661, 6):
        display.add("vblanks", time=START_NS + sequence * PERIOD_NS, sequence=sequence)
    scene.system.add("processes", time=START_NS, pid=500, name=client_name, gpu_memory=24e6)
    scene.stream("gpu", driver="etnaviv", model="GC2000", core="3d")
    return scene


def clock_on_a_desktop(falls):
    """A client that never swaps. It `falls` to 30 fps after 5 s, or does not."""
    scene = Scene()
    scene.surface("weston", pid=300).draw(600, cpu_ms=2)
    clock = scene.stream("client", process="clock", pid=600, type="shm", compositor_pid=300)
    vblanks = [*range(300), *range(300, 600, 2 if falls else 1)]
    surface = scene.stream("surface", process="clock", pid=600, type="shm", compositor_pid=300,
                           platform="wayland", seen_by="compositor")
    for frame, vblank in enumerate(vblanks):
        time_ns = START_NS + vblank * PERIOD_NS + MS
        clock.add("client_events", time=time_ns, kind=COMMIT, frame=frame)
        length = {"elapsed": (vblank - vblanks[frame - 1]) * PERIOD_NS} if frame else {}
        surface.add("frames", time=time_ns, frame=frame, **length)
        surface.add("presents", time=time_ns + 8 * MS, frame=frame, kind=FRAME_CALLBACK)
    return scene
