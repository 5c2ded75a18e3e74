# SPDX-License-Identifier: MIT
"""Usage: flipper.py CODE. Runs Python code that drives fake-card.c through libdrm."""

import fcntl
import os
import socket
import struct
import sys
import threading
from ctypes import CDLL, byref, c_int, c_uint64, c_void_p

EVENT, TEST_ONLY, NONBLOCK = 0x1, 0x100, 0x200
FBIOPAN_DISPLAY = 0x4606
PROPERTIES = {"fb": 2, "crtc": 3, "x": 4}
EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE = 0x3033, 1, 0x3038

drm = CDLL("libdrm.so.2")
drm.drmModeAtomicAlloc.restype = c_void_p
ends = socket.socketpair()
card = ends[0].fileno()


def pan(line):
    fcntl.ioctl(card, FBIOPAN_DISPLAY, struct.pack("6I136x", 800, 480, 800, 960, 0, line))


def flip(buffer):
    if drm.drmModePageFlip(card, 10, buffer, EVENT, None) == 0:
        os.read(card, 1024)


def set_plane(plane, buffer):
    drm.drmModeSetPlane(card, plane, 10, buffer, 0, 0, 0, 320, 240, 0, 0, 320 << 16, 240 << 16)


def commit(planes, flags=EVENT | NONBLOCK):
    request = c_void_p(drm.drmModeAtomicAlloc())
    for plane, values in planes.items():
        for name, value in values.items():
            drm.drmModeAtomicAddProperty(request, plane, PROPERTIES[name], c_uint64(value))
    drm.drmModeAtomicCommit(card, request, flags, None)
    if flags & EVENT:
        os.read(card, 1024)


def egl_swapper():
    """A function that swaps an EGL surface, which is current on this thread."""
    egl = CDLL("libEGL.so.1")
    for name in ("eglGetDisplay", "eglCreatePbufferSurface", "eglCreateContext"):
        getattr(egl, name).restype = c_void_p
    display, config = c_void_p(egl.eglGetDisplay(None)), c_void_p()
    egl.eglInitialize(display, None, None)
    egl.eglChooseConfig(display, (c_int * 3)(EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE),
                        byref(config), 1, byref(c_int()))
    surface = c_void_p(egl.eglCreatePbufferSurface(display, config, None))
    egl.eglMakeCurrent(display, surface, surface,
                       c_void_p(egl.eglCreateContext(display, config, None, None)))
    return lambda: egl.eglSwapBuffers(display, surface)


def on_a_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


exec(sys.argv[1])
