/* SPDX-License-Identifier: MIT */
#include <libxml/tree.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/gate.h"
#include "report/host/destination.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define XML(text) ((const xmlChar *)(text))

static void
set_count(xmlNode *node, const char *name, size_t count)
{
	char text[24];

	snprintf(text, sizeof(text), "%zu", count);
	xmlNewProp(node, XML(name), XML(text));
}

static void
add_case(xmlNode *suite, const struct gate_result *result)
{
	static const char *const elements[GATE_OUTCOME_COUNT] = {
		[GATE_SKIPPED] = "skipped",
		[GATE_FAILED] = "failure",
		[GATE_ERROR] = "error",
	};
	xmlNode *test = xmlNewChild(suite, NULL, XML("testcase"), NULL);

	xmlNewProp(test, XML("classname"), XML(result->subject));
	xmlNewProp(test, XML("name"), XML(result->name));
	if (result->outcome == GATE_PASSED)
		xmlNewTextChild(test, NULL, XML("system-out"),
				XML(result->summary));
	else
		xmlNewProp(xmlNewTextChild(test, NULL,
					   XML(elements[result->outcome]),
					   XML(result->detail)),
			   XML("message"), XML(result->summary));
}

static xmlDoc *
build_document(const struct gate *gate, const char *suite_name)
{
	char *name = vpd_printable(xstrdup(suite_name), false);
	xmlDoc *document = xmlNewDoc(XML("1.0"));
	xmlNode *root = xmlNewNode(NULL, XML("testsuites"));
	xmlNode *suite = xmlNewChild(root, NULL, XML("testsuite"), NULL);

	xmlDocSetRootElement(document, root);
	/* By this a later run knows that it may replace the file. */
	xmlAddPrevSibling(root, xmlNewComment(XML("vivscope check")));
	xmlNewProp(suite, XML("name"), XML(name));
	set_count(suite, "tests", gate->result_count);
	set_count(suite, "failures", gate->outcome_counts[GATE_FAILED]);
	set_count(suite, "errors", gate->outcome_counts[GATE_ERROR]);
	set_count(suite, "skipped", gate->outcome_counts[GATE_SKIPPED]);
	for (size_t i = 0; i < gate->result_count; i++)
		add_case(suite, &gate->results[i]);
	free(name);
	return document;
}

/* libxml2 would take the path for a URL, so it only makes the bytes. */
bool
gate_write_junit(const struct gate *gate, const char *suite, const char *path,
		 struct vpd_error *error)
{
	xmlDoc *document = build_document(gate, suite);
	struct destination output;
	xmlChar *bytes;
	bool written;
	int size;

	xmlDocDumpFormatMemoryEnc(document, &bytes, &size, "UTF-8", 1);
	xmlFreeDoc(document);
	if (!bytes)
		out_of_memory();
	written = destination_open(&output, path, DESTINATION_JUNIT, error);
	if (written) {
		fwrite(bytes, 1, (size_t)size, output.file);
		written = destination_close(&output, error) &&
			  destination_commit(&output, error);
	}
	/* An earlier pass must not stand for this run. */
	if (!written && output.target &&
	    destination_is_own(output.target, DESTINATION_JUNIT))
		unlink(output.target);
	destination_finish(&output);
	xmlFree(bytes);
	return written;
}
