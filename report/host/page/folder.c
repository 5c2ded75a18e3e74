/* SPDX-License-Identifier: MIT */
#include "report/host/page/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "report/host/destination.h"
#include "vpd/alloc.h"

#define PAGE_NAME "index.html"
#define CHART_SUFFIX ".png"
#define MAX_FILE_BYTES (64 << 20)
#define PNG_END_BYTES 12U /* the IEND chunk */
#define STAMP_TEXT "tEXtSoftware\0vivscope "

struct bytes {
	char *data; /* with a zero byte after them */
	size_t size;
};

/*
 * A PNG chunk, just before the last, by which a chart is known as ours. It
 * holds a sum of the file's name and the picture, so a copy that the user
 * renamed or drew on is the user's.
 */
struct stamp {
	uint32_t length;
	char text[sizeof(STAMP_TEXT) - 1];
	char sum[8];
	uint32_t crc;
} __attribute__((packed));

static int
make_folders(const char *directory)
{
	char *path = xasprintf("%s/", directory);
	int failure = directory[0] == '\0' ? ENOENT : 0;

	for (char *slash = strchr(path + 1, '/'); slash && !failure;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0777) != 0 && errno != EEXIST)
			failure = errno;
		*slash = '/';
	}
	if (!failure && access(path, W_OK | X_OK) != 0)
		failure = errno;
	free(path);
	return failure;
}

bool
folder_prepare(const char *directory, struct vpd_error *error)
{
	const int failure = make_folders(directory);
	char *page = xasprintf("%s/" PAGE_NAME, directory);
	const bool is_ready =
		failure ? vpd_fail(error, "cannot write into the folder %s: %s",
				   directory, strerror(failure))
			: destination_check(page, DESTINATION_PAGE, error);

	free(page);
	return is_ready;
}

/* No bytes for anything but a readable file of a likely size. */
static struct bytes
read_whole(const char *path)
{
	struct stat status;
	FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
				     status.st_size <= MAX_FILE_BYTES
			     ? fopen(path, "rbe")
			     : NULL;
	struct bytes bytes = { .size = file ? (size_t)status.st_size : 0 };

	bytes.data = xcalloc(bytes.size + 1, 1);
	if (file) {
		bytes.size = fread(bytes.data, 1, bytes.size, file);
		fclose(file);
	}
	return bytes;
}

static struct stamp
stamp_for(const char *name, const void *picture, size_t size)
{
	const uLong sum =
		crc32(crc32(0, (const Bytef *)name, (uInt)strlen(name)),
		      picture, (uInt)size);
	struct stamp stamp;
	const uInt summed = sizeof(stamp.text) + sizeof(stamp.sum);
	char digits[sizeof(stamp.sum) + 1];

	snprintf(digits, sizeof(digits), "%08x", (uint32_t)sum);
	stamp.length = htobe32(summed - (uint32_t)strlen("tEXt"));
	memcpy(stamp.text, STAMP_TEXT, sizeof(stamp.text));
	memcpy(stamp.sum, digits, sizeof(stamp.sum));
	stamp.crc = htobe32((uint32_t)crc32(
		0, (const Bytef *)&stamp + sizeof(stamp.length), summed));
	return stamp;
}

static bool
has_stamp(const char *name, const struct bytes *png)
{
	struct stamp stamp;
	size_t size;

	if (png->size < sizeof(stamp) + PNG_END_BYTES)
		return false;
	size = png->size - sizeof(stamp) - PNG_END_BYTES;
	stamp = stamp_for(name, png->data, size);
	return memcmp(png->data + size, &stamp, sizeof(stamp)) == 0;
}

/* The charts of 0.1.0 have no stamp, but their page holds a copy of each. */
static bool
page_shows(const struct bytes *page, const char *name, const struct bytes *png)
{
	char *attribute = xasprintf("data-chart=\"%s\"", name);
	const char *shown = strstr(page->data, attribute);
	xmlBufferPtr buffer;
	struct html encoder;
	const char *encoded;
	bool is_same;

	free(attribute);
	shown = shown ? strstr(shown, "base64,") : NULL;
	if (!shown)
		return false;
	shown += strlen("base64,");
	buffer = xmlBufferCreate();
	encoder.writer = buffer ? xmlNewTextWriterMemory(buffer, 0) : NULL;
	if (!encoder.writer)
		out_of_memory();
	html_base64(&encoder, png->data, png->size);
	xmlFreeTextWriter(encoder.writer);
	encoded = (const char *)xmlBufferContent(buffer);
	is_same = strncmp(shown, encoded, strlen(encoded)) == 0 &&
		  shown[strlen(encoded)] == '"';
	xmlBufferFree(buffer);
	return is_same;
}

static char *
chart_path(const char *directory, const char *name)
{
	return xasprintf("%s/%s" CHART_SUFFIX, directory, name);
}

static bool
is_own_chart(const char *path, const char *name, const struct bytes *old_page)
{
	const struct bytes png = read_whole(path);
	const bool is_own =
		has_stamp(name, &png) || page_shows(old_page, name, &png);

	free(png.data);
	return is_own;
}

static bool
draft_chart(struct destination *output, const char *directory,
	    const struct chart *chart, const struct bytes *old_page,
	    struct vpd_error *error)
{
	const size_t size = chart->png_size - PNG_END_BYTES;
	const struct stamp stamp = stamp_for(chart->name, chart->png, size);
	char *path = chart_path(directory, chart->name);
	struct stat status;
	const bool is_open =
		lstat(path, &status) != 0 ||
				is_own_chart(path, chart->name, old_page)
			? destination_open(output, path, DESTINATION_CHART,
					   error)
			: destination_refuse(path, DESTINATION_CHART, error);

	free(path);
	if (!is_open)
		return false;
	fwrite(chart->png, 1, size, output->file);
	fwrite(&stamp, 1, sizeof(stamp), output->file);
	fwrite(chart->png + size, 1, PNG_END_BYTES, output->file);
	return destination_close(output, error);
}

static void
remove_stale_charts(const char *directory, const struct chart_set *drawn,
		    const struct bytes *old_page)
{
	DIR *entries = opendir(directory);
	const struct dirent *entry;

	while (entries && (entry = readdir(entries))) {
		const char *suffix = strrchr(entry->d_name, '.');
		struct stat status;
		char *name, *path;

		if (!suffix || strcmp(suffix, CHART_SUFFIX) != 0)
			continue;
		name = xasprintf("%.*s", (int)(suffix - entry->d_name),
				 entry->d_name);
		path = chart_path(directory, name);
		if (!chart_find(drawn, name) && lstat(path, &status) == 0 &&
		    S_ISREG(status.st_mode) &&
		    is_own_chart(path, name, old_page))
			unlink(path);
		free(path);
		free(name);
	}
	if (entries)
		closedir(entries);
}

bool
folder_save(const char *directory, const void *page, size_t page_size,
	    const struct chart_set *charts, struct vpd_error *error)
{
	struct destination *outputs =
		xcalloc(charts->count + 1, sizeof(*outputs));
	struct destination *last = &outputs[charts->count];
	char *path = xasprintf("%s/" PAGE_NAME, directory);
	const struct bytes old_page = read_whole(path);
	bool saved = destination_open(last, path, DESTINATION_PAGE, error);

	if (saved) {
		fwrite(page, 1, page_size, last->file);
		saved = destination_close(last, error);
	}
	for (size_t i = 0; saved && i < charts->count; i++)
		saved = draft_chart(&outputs[i], directory, charts->charts[i],
				    &old_page, error);
	for (size_t i = 0; i <= charts->count; i++) {
		saved = saved && destination_commit(&outputs[i], error);
		destination_finish(&outputs[i]);
	}
	if (saved)
		remove_stale_charts(directory, charts, &old_page);
	free(old_page.data);
	free(path);
	free(outputs);
	return saved;
}
