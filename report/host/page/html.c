/* SPDX-License-Identifier: MIT */
#include "report/host/page/html.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/host/page/assets.h"
#include "report/host/page/folder.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define XML(text) ((const xmlChar *)(text))
#define MAX_PROSE_BYTES 4000
#define LARGEST_PLAIN_NUMBER 1e18

/* The page fetches nothing, whatever a recording holds. */
#define CONTENT_POLICY                                                         \
	"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"

/* A writer into memory has no other way to fail. */
static void
must(int result)
{
	if (result < 0)
		out_of_memory();
}

void
html_open(struct html *html, const char *tag, const char *class)
{
	must(xmlTextWriterStartElement(html->writer, XML(tag)));
	if (class)
		html_attribute(html, "class", "%s", class);
}

void
html_attribute(struct html *html, const char *name, const char *format, ...)
{
	va_list arguments;
	char *value;

	va_start(arguments, format);
	value = vpd_printable(xvasprintf(format, arguments), false);
	va_end(arguments);
	must(xmlTextWriterWriteAttribute(html->writer, XML(name), XML(value)));
	free(value);
}

static void PRINTF_LIKE(2, 0)
	write_text(struct html *html, const char *format, va_list arguments)
{
	char *text = vpd_printable(xvasprintf(format, arguments), true);

	must(xmlTextWriterWriteString(html->writer, XML(text)));
	free(text);
}

void
html_text(struct html *html, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_text(html, format, arguments);
	va_end(arguments);
}

void
html_base64(struct html *html, const void *bytes, size_t size)
{
	if (size > 0)
		must(xmlTextWriterWriteBase64(html->writer, bytes, 0,
					      (int)size));
}

void
html_close(struct html *html)
{
	must(xmlTextWriterFullEndElement(html->writer));
}

void
html_close_void(struct html *html)
{
	must(xmlTextWriterEndElement(html->writer));
}

void
html_element(struct html *html, const char *tag, const char *class,
	     const char *format, ...)
{
	va_list arguments;

	html_open(html, tag, class);
	va_start(arguments, format);
	write_text(html, format, arguments);
	va_end(arguments);
	html_close(html);
}

/** The opening quote of the next command in `text`, or NULL. */
static const char *
find_command(const char *text)
{
	static const char *const openings[] = { "'vivscope ", "'record ",
						"'report ", "'--" };

	for (const char *quote = strchr(text, '\''); quote;
	     quote = strchr(quote + 1, '\'')) {
		for (size_t i = 0; i < ARRAY_LENGTH(openings); i++) {
			if (strncmp(quote, openings[i], strlen(openings[i])) ==
			    0)
				return strchr(quote + 1, '\'') ? quote : NULL;
		}
	}
	return NULL;
}

void
html_prose(struct html *html, const char *tag, const char *class,
	   const char *text)
{
	char *shortened = xasprintf("%.*s", MAX_PROSE_BYTES, text);
	const char *rest = shortened;

	html_open(html, tag, class);
	for (const char *quote; (quote = find_command(rest));) {
		const size_t length = strcspn(quote + 1, "'");

		html_text(html, "%.*s", (int)(quote - rest), rest);
		html_element(html, "code", "command", "%.*s", (int)length,
			     quote + 1);
		rest = quote + length + 2;
	}
	html_text(html, "%s", rest);
	html_close(html);
	free(shortened);
}

/* HTML reads no entities in a style or a script, so these go in as they are. */
static void
write_asset(struct html *html, const char *tag, const char *asset)
{
	html_open(html, tag, NULL);
	must(xmlTextWriterWriteRaw(html->writer, XML(asset)));
	html_close(html);
}

void
html_scripts(struct html *html)
{
	write_asset(html, "script", page_script);
}

static void
write_meta(struct html *html, const char *attribute, const char *name,
	   const char *content)
{
	html_open(html, "meta", NULL);
	html_attribute(html, attribute, "%s", name);
	if (content)
		html_attribute(html, "content", "%s", content);
	html_close_void(html);
}

void
html_begin(struct html *html, const char *title)
{
	html->buffer = xmlBufferCreate();
	if (!html->buffer)
		out_of_memory();
	xmlBufferSetAllocationScheme(html->buffer, XML_BUFFER_ALLOC_DOUBLEIT);
	html->writer = xmlNewTextWriterMemory(html->buffer, 0);
	if (!html->writer)
		out_of_memory();

	must(xmlTextWriterWriteDTD(html->writer, XML("html"), NULL, NULL,
				   NULL));
	html_open(html, "html", NULL);
	html_attribute(html, "lang", "en");
	html_open(html, "head", NULL);
	write_meta(html, "charset", "utf-8", NULL);
	write_meta(html, "name", "viewport",
		   "width=device-width, initial-scale=1");
	write_meta(html, "name", "generator", "vivscope " VIVSCOPE_VERSION);
	write_meta(html, "http-equiv", "Content-Security-Policy",
		   CONTENT_POLICY);
	html_element(html, "title", NULL, "%s · vivscope", title);
	html_open(html, "link", NULL);
	html_attribute(html, "rel", "icon");
	html_attribute(html, "href", "data:,");
	html_close_void(html);
	write_asset(html, "style", page_style);
	html_close(html);
	html_open(html, "body", NULL);
}

bool
html_save(struct html *html, const struct chart_set *charts,
	  const char *directory, struct vpd_error *error)
{
	bool saved;

	must(xmlTextWriterEndDocument(html->writer));
	xmlFreeTextWriter(html->writer);
	saved = folder_save(directory, xmlBufferContent(html->buffer),
			    (size_t)xmlBufferLength(html->buffer), charts,
			    error);
	xmlBufferFree(html->buffer);
	return saved;
}

void
html_masthead(struct html *html, const char *title, const char *command)
{
	html_open(html, "header", NULL);
	html_element(html, "span", "brand", "vivscope");
	html_element(html, "h1", NULL, "%s", title);
	if (command)
		html_element(html, "code", NULL, "%s", basename(command));
	html_close(html);
}

void
html_section(struct html *html, const char *id, const char *title,
	     const char *lead)
{
	html_open(html, "section", "card");
	html_attribute(html, "id", "%s", id);
	html_element(html, "h2", NULL, "%s", title);
	if (lead)
		html_element(html, "p", "lead", "%s", lead);
}

void
html_table(struct html *html, const char *class, const char *headings)
{
	html_open(html, "div", "scroll");
	html_open(html, "table", class);
	html_open(html, "thead", NULL);
	html_open(html, "tr", NULL);
	while (*headings != '\0') {
		const bool numeric = *headings == '#';
		const char *heading = headings + numeric;
		const size_t length = strcspn(heading, "|");

		html_element(html, "th", numeric ? "number" : NULL, "%.*s",
			     (int)length, heading);
		headings = heading + length + (heading[length] == '|');
	}
	html_close(html);
	html_close(html);
	html_open(html, "tbody", NULL);
}

void
html_table_end(struct html *html)
{
	html_close(html);
	html_close(html);
	html_close(html);
}

void
html_number_cell(struct html *html, double value, int decimals,
		 const char *unit)
{
	html_open(html, "td", "number");
	if (isnan(value))
		html_attribute(html, "title", "not measured");
	html_text(html, "%s", number_text(value, decimals).text);
	if (!isnan(value) && unit[0] != '\0')
		html_element(html, "small", NULL, "%s%s",
			     strcmp(unit, "%") == 0 ? "" : " ", unit);
	html_close(html);
}

void
html_bar_cell(struct html *html, double percent, const char *colour)
{
	if (isnan(percent)) {
		html_number_cell(html, NAN, 0, "");
		return;
	}
	html_open(html, "td", "number share");
	html_open(html, "span", "track");
	html_open(html, "span", NULL);
	html_attribute(html, "style", "width:%.1f%%;background:%s",
		       fmin(fmax(percent, 0), 100), colour);
	html_close(html);
	html_close(html);
	html_element(html, "span", "amount", "%.1f%%", percent);
	html_close(html);
}

void
html_list(struct html *html, char *const *items, size_t count)
{
	if (count == 0)
		return;
	html_open(html, "ul", "notes");
	for (size_t i = 0; i < count; i++)
		html_prose(html, "li", NULL, items[i]);
	html_close(html);
}

struct number_text
number_text(double value, int decimals)
{
	struct number_text result = { "–" };
	char plain[32];
	size_t digits;
	char *out = result.text;

	if (isnan(value))
		return result;
	if (fabs(value) >= LARGEST_PLAIN_NUMBER) {
		snprintf(result.text, sizeof(result.text), "%.3g", value);
		return result;
	}
	snprintf(plain, sizeof(plain), "%.*f", decimals, fabs(value));
	if (value < 0 && plain[strspn(plain, "0.")] != '\0')
		*out++ = '-';
	digits = strcspn(plain, ".");
	for (size_t i = 0; plain[i] != '\0'; i++) {
		if (i > 0 && i < digits && (digits - i) % 3 == 0)
			*out++ = ',';
		*out++ = plain[i];
	}
	*out = '\0';
	return result;
}

int
fitting_decimals(double value)
{
	if (value == rint(value) || fabs(value) >= 100)
		return 0;
	return fabs(value) >= 10 ? 1 : 2;
}
