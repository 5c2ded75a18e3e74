#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints gl.def, the hook's list of GL functions, from the Khronos registry.

    python3 generate-gl.py /usr/share/khronos-api/gl.xml > gl.def

The result is kept in the repository, so a build needs neither Python nor the
registry. Run this again after changing WATCHED or EXTENSIONS.
"""

import sys
from xml.etree import ElementTree

EXTENSIONS = """
    glBindVertexArrayOES glDiscardFramebufferEXT glDrawArraysInstancedEXT
    glDrawElementsInstancedEXT glEGLImageTargetTexture2DOES glMapBufferOES
    glMapBufferRangeEXT glMultiDrawArraysEXT glMultiDrawElementsEXT
    glProgramBinaryOES glTexImage3DOES glTexSubImage3DOES glUnmapBufferOES
""".split()

# What to run before the call (see gl.h), and the functions that it fits.
WATCHED = {
    "gl_watch_draw(&call, mode, count, 1)": """
        glDrawArrays glDrawElements glDrawRangeElements glDrawElementsBaseVertex
        glDrawRangeElementsBaseVertex""",
    "gl_watch_draw(&call, mode, count, instancecount)": """
        glDrawArraysInstanced glDrawElementsInstanced
        glDrawElementsInstancedBaseVertex""",
    "gl_watch_draw(&call, mode, count, primcount)":
        "glDrawArraysInstancedEXT glDrawElementsInstancedEXT",
    "gl_watch_draws(&call, mode, count, primcount)":
        "glMultiDrawArraysEXT glMultiDrawElementsEXT",
    "gl_watch_draw(&call, mode, 0, 0)": "glDrawArraysIndirect glDrawElementsIndirect",
    "gl_watch_draw(&call, GL_POINTS, 0, 0)":
        "glDispatchCompute glDispatchComputeIndirect",
    "gl_watch_image(&call, pixels, width, height, pixels ? gl_pixel_bytes(format, type) : 0, 1)":
        "glTexImage2D",
    "gl_watch_image(&call, pixels, width, height, pixels ? gl_pixel_bytes(format, type) : 0, depth)":
        "glTexImage3D glTexImage3DOES",
    "gl_watch_image(&call, pixels, width, height, gl_pixel_bytes(format, type), 1)":
        "glTexSubImage2D",
    "gl_watch_image(&call, pixels, width, height, gl_pixel_bytes(format, type), depth)":
        "glTexSubImage3D glTexSubImage3DOES",
    "gl_watch_upload(&call, imageSize)": """
        glCompressedTexImage2D glCompressedTexImage3D glCompressedTexSubImage2D
        glCompressedTexSubImage3D""",
    "gl_watch_upload(&call, 0)": """
        glGenerateMipmap glTexStorage2D glTexStorage3D glMapBufferOES
        glUnmapBuffer glUnmapBufferOES""",
    "gl_watch_upload(&call, data ? size : 0)": "glBufferData glBufferSubData",
    "gl_watch_map(&call, length, access)": "glMapBufferRange glMapBufferRangeEXT",
    "gl_watch_sync(&call)": "glReadPixels glReadnPixels",
    "gl_watch_fence(&call, timeout)": "glClientWaitSync",
    "gl_watch_finish(&call)": "glFinish",
    "gl_watch_shader(&call, shader, true)": "glCompileShader",
    "gl_watch_shader(&call, shader, false)": "glGetShaderiv glGetShaderInfoLog",
    "gl_watch_compile(&call)": "glShaderBinary glCreateShaderProgramv",
    "gl_watch_link(&call, program)": "glLinkProgram glProgramBinary glProgramBinaryOES",
    "gl_watch_query(&call, program, pname == GL_LINK_STATUS)": "glGetProgramiv",
    "gl_watch_query(&call, program, false)": """
        glGetProgramInfoLog glGetProgramBinary glGetUniformLocation
        glGetAttribLocation glValidateProgram""",
    "gl_watch_use(&call, program)": "glUseProgram",
}

# Applications call these after a swap too, and then go idle.
HOUSEKEEPING = ("glGet", "glIs", "glDelete", "glFlush", "glFenceSync")

POINTER_TYPES = {"GLsync", "GLDEBUGPROC", "GLeglImageOES"}


def type_of(element):
    """The C type, with every pointer opaque but those that the hook reads."""
    name = element.find("name")
    text = "".join(element.itertext()).rpartition(name.text)[0].strip()
    if text == "const GLsizei *":
        return text
    if "*" in text or text in POINTER_TYPES:
        return "const void *" if text.startswith("const") else "void *"
    return text


def signature(result, parameters):
    declared = ", ".join(f"{kind} {name}".replace("* ", "*")
                         for kind, name in parameters) or "void"
    passed = ", ".join(name for _, name in parameters)
    return f"{'VOID' if result == 'void' else 'VALUE'}, {result}, ({declared}), ({passed})"


def main(registry_path):
    registry = ElementTree.parse(registry_path).getroot()
    commands = {each.find("proto/name").text: each
                for each in registry.findall("commands/command")}
    names = {each.get("name") for each in
             registry.findall("feature[@api='gles2']/require/command")}
    watches = {name: watch for watch, group in WATCHED.items()
               for name in group.split()}
    print("/* SPDX-License-Identifier: MIT */")
    print("/* Made by generate-gl.py from the Khronos registry, gl.xml. Do not edit. */")
    for name in sorted(names | set(EXTENSIONS) | set(watches)):
        result = type_of(commands[name].find("proto"))
        parameters = [(type_of(each), each.find("name").text)
                      for each in commands[name].findall("param")]
        opens_frame = name in watches or not name.startswith(HOUSEKEEPING)
        print(f"GL_HOOKED({name}, {signature(result, parameters)}, "
              f"{str(opens_frame).lower()}, {watches.get(name, 'UNWATCHED')})")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
