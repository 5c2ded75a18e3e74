/* SPDX-License-Identifier: MIT */
#pragma once

/* The files in web/, which the assembler puts into the program. */
extern const char page_style[];
extern const char page_script[];
