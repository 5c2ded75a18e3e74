# SPDX-License-Identifier: MIT
"""Usage: sdl-epoxy.py FRAMES. SDL makes the window and swaps; libepoxy finds GL."""

import sys
from ctypes import CDLL, CFUNCTYPE, c_char_p, c_int, c_void_p

SDL_INIT_VIDEO = 0x20
SDL_WINDOW_OPENGL, SDL_WINDOW_BORDERLESS = 0x2, 0x10
SDL_GL_CONTEXT_MAJOR_VERSION, SDL_GL_CONTEXT_MINOR_VERSION = 17, 18
SDL_GL_CONTEXT_PROFILE_MASK, SDL_GL_CONTEXT_PROFILE_ES = 21, 4
GL_TRIANGLES = 4

sdl = CDLL("libSDL2-2.0.so.0")
epoxy = CDLL("libepoxy.so.0")
sdl.SDL_CreateWindow.restype = sdl.SDL_GL_CreateContext.restype = c_void_p
sdl.SDL_GetError.restype = c_char_p

sdl.SDL_Init(SDL_INIT_VIDEO)
sdl.SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK, SDL_GL_CONTEXT_PROFILE_ES)
sdl.SDL_GL_SetAttribute(SDL_GL_CONTEXT_MAJOR_VERSION, 2)
sdl.SDL_GL_SetAttribute(SDL_GL_CONTEXT_MINOR_VERSION, 0)
window = c_void_p(sdl.SDL_CreateWindow(b"test", 0, 0, 64, 64,
                                       SDL_WINDOW_OPENGL | SDL_WINDOW_BORDERLESS))
if not window or not sdl.SDL_GL_CreateContext(window):
    sys.exit(sdl.SDL_GetError().decode())
for _ in range(int(sys.argv[1])):
    CFUNCTYPE(None, c_int, c_int, c_int).in_dll(epoxy, "epoxy_glDrawArrays")(GL_TRIANGLES, 0, 6)
    sdl.SDL_GL_SwapWindow(window)
sdl.SDL_Quit()
