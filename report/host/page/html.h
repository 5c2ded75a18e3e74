/* SPDX-License-Identifier: MIT */
#pragma once

#include <libxml/xmlwriter.h>

#include "vpd/error.h"

/*
 * A page in memory, written by libxml2 so that text can only ever be text.
 * Tags, attribute names and classes are the caller's constants.
 */
struct html {
	xmlBufferPtr buffer;
	xmlTextWriterPtr writer;
};

/** Writes the head, with the style sheet, and opens the body. */
void html_begin(struct html *html, const char *title);

struct chart_set;

/** Closes what is open, saves the page with its charts, and frees it. */
bool html_save(struct html *html, const struct chart_set *charts,
	       const char *directory, struct vpd_error *error);

/** `class` may be NULL. Attributes follow at once, before any content. */
void html_open(struct html *html, const char *tag, const char *class);
void html_attribute(struct html *html, const char *name, const char *format,
		    ...) PRINTF_LIKE(3, 4);
void html_text(struct html *html, const char *format, ...) PRINTF_LIKE(2, 3);
void html_base64(struct html *html, const void *bytes, size_t size);
void html_close(struct html *html);

/** Closes an element that has no end tag, such as img. */
void html_close_void(struct html *html);

/** An element that holds only text. */
void html_element(struct html *html, const char *tag, const char *class,
		  const char *format, ...) PRINTF_LIKE(4, 5);

/** The same for sentences, in which a 'vivscope command' is set as code. */
void html_prose(struct html *html, const char *tag, const char *class,
		const char *text);

/** The interactive views. They come last, after the data that they read. */
void html_scripts(struct html *html);

/** The bar at the top. `command` may be NULL. */
void html_masthead(struct html *html, const char *title, const char *command);

/** Opens a section. html_close() ends it. `lead` may be NULL. */
void html_section(struct html *html, const char *id, const char *title,
		  const char *lead);

/**
 * Opens a table up to its first row. `headings` are separated by '|', and one
 * that starts with '#' stands over numbers.
 */
void html_table(struct html *html, const char *class, const char *headings);
void html_table_end(struct html *html);

/** A cell with a number and its unit, or a dash for NAN. */
void html_number_cell(struct html *html, double value, int decimals,
		      const char *unit);

/** A cell with a bar as long as `percent`, and that number. */
void html_bar_cell(struct html *html, double percent, const char *colour);

void html_list(struct html *html, char *const *items, size_t count);

struct number_text {
	char text[48];
};

/** With thousands marked, as in 12,345.6. A dash for NAN. */
struct number_text number_text(double value, int decimals);

/** As many decimals as give about three significant digits. */
int fitting_decimals(double value);
