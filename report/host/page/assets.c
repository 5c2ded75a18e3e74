/* SPDX-License-Identifier: MIT */
#include "report/host/page/assets.h"

#define FILE_BYTES(name) ".incbin \"report/host/page/web/" name "\"\n"
#define STRING(symbol, files)                                                  \
	__asm__(".pushsection .rodata\n"                                       \
		".global " #symbol "\n" #symbol ":\n" files ".byte 0\n"        \
		".popsection")

STRING(page_style, FILE_BYTES("page.css") FILE_BYTES("explorer.css"));

/* One script, in which each file uses those before it. */
/* clang-format off */
STRING(page_script,
       FILE_BYTES("dom.js")
       FILE_BYTES("csv.js")
       FILE_BYTES("surface.js")
       FILE_BYTES("plot.js")
       FILE_BYTES("frame-panel.js")
       FILE_BYTES("finder.js")
       FILE_BYTES("explorer.js")
       FILE_BYTES("timeline.js")
       FILE_BYTES("main.js"));
/* clang-format on */
