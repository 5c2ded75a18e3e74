/* SPDX-License-Identifier: MIT */
/* Whatever loads must export, and what is exported must load again. */
#include <stdlib.h>
#include <string.h>

#include "report/host/export.h"
#include "tests/fuzz/fuzz.h"
#include "vpd/host/vendor-write.h"
#include "vpd/host/xml.h"

struct text {
	char *bytes;
	size_t size;
};

static struct text
xml_of(const struct vpd_recording *recording)
{
	struct text text;
	FILE *file = open_memstream(&text.bytes, &text.size);

	xml_write(recording, file);
	fclose(file);
	return text;
}

static void
check_xml(const struct vpd_recording *recording)
{
	const struct text first = xml_of(recording);
	struct vpd_recording *again =
		fuzz_load("xml", (const uint8_t *)first.bytes, first.size);
	struct text second;

	if (!again)
		abort();
	second = xml_of(again);
	if (strcmp(first.bytes, second.bytes) != 0)
		abort();
	free(second.bytes);
	free(first.bytes);
	vpd_recording_destroy(again);
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct analysis_options options = { 0 };
	static const enum vendor_generation generations[] = { VENDOR_4_6_6,
							      VENDOR_4_6_9,
							      VENDOR_6_4 };
	struct vpd_recording *recording = fuzz_load(NULL, bytes, size);
	struct analysis *analysis;

	if (!recording)
		return 0;
	check_xml(recording);
	analysis = analysis_create(recording, &options);
	export_frames_csv(analysis, fuzz_sink());
	export_tables_csv(analysis, UINT64_MAX, fuzz_sink());
	export_perfetto(analysis, fuzz_sink());
	if (analysis->surface_count > 0)
		vendor_write(recording, analysis->surfaces[0].stream,
			     generations[size % ARRAY_LENGTH(generations)],
			     size % 2, fuzz_sink());
	analysis_destroy(analysis);
	vpd_recording_destroy(recording);
	return 0;
}
