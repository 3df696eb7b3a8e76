#include "perf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "file_features.h"
#include "samptop/base/file.h"
#include "survey.h"

#define MAGIC "PERFILE2"
#define MAGIC_SWAPPED "2ELIFREP"
#define MAGIC_OLD "PERFFILE"

enum { MAGIC_BYTES = 8, PIPE_HEADER_BYTES = 16, EVENT_TYPE_BYTES = 72, MAX_ATTR_BYTES = 4096 };
enum { PROGRESS_STEP_BYTES = 1 << 20 };

struct file_section {
	uint64_t offset, size;
};

/* A pipe has only the first two members. */
struct file_header {
	char magic[MAGIC_BYTES];
	uint64_t size, attr_size;
	struct file_section attrs, data, event_types;
	uint8_t features[FEATURE_LIMIT / 8];
};

struct file_reading {
	struct recording *recording;
	const struct import_progress *progress;
	struct error *err;
	/* The file with the header, whole. */
	struct file_range main;
	/* For the progress, over all files. */
	uint64_t total_bytes, done_bytes, next_report;
};

static bool has_magic(const char *bytes, const char *magic)
{
	return memcmp(bytes, magic, MAGIC_BYTES) == 0;
}

bool perf_file_recognize(const char *path)
{
	AUTO_FREE char *inner = str_format("%s/data", path);
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, NULL);
	char magic[MAGIC_BYTES];

	if (fd < 0)
		fd = file_open_regular(AT_FDCWD, inner, NULL);
	return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic &&
	       (has_magic(magic, MAGIC) || has_magic(magic, MAGIC_SWAPPED) ||
		has_magic(magic, MAGIC_OLD));
}

static bool report(const struct file_reading *reading, uint64_t done_bytes)
{
	return reading->progress->report(reading->progress->context, IMPORT_READING,
					 (double)done_bytes / (double)MAX(reading->total_bytes, 1));
}

/* A recording is read twice, which a pipe cannot be. Returns the copy's descriptor, or -1. */
static int copy_stream(const struct file_reading *reading, int from, const char *path)
{
	AUTO_CLOSE int copy = file_open_temporary(reading->err);
	AUTO_FREE char *bytes = mem_resize(NULL, PROGRESS_STEP_BYTES, 1);
	char magic[MAGIC_BYTES];

	if (isatty(from)) {
		error_usage(reading->err,
			    "it is a terminal; try 'perf record -o - ... | samptop import %s'",
			    path);
		return -1;
	}
	for (ssize_t got = 1; got && copy >= 0;) {
		got = read(from, bytes, PROGRESS_STEP_BYTES);
		if (got < 0)
			error_set(reading->err, "%s", strerror(errno));
		else if (!file_write_all(copy, bytes, (size_t)got))
			file_temporary_failed(reading->err);
		if (reading->err->kind)
			return -1;
		/* What is no recording may never end. */
		if (pread(copy, magic, sizeof magic, 0) == sizeof magic && !has_magic(magic, MAGIC))
			break;
	}
	return copy < 0 ? -1 : fcntl(copy, F_DUPFD_CLOEXEC, 0);
}

static struct file_range keep_file(struct recording *recording, int fd)
{
	struct stat info = { 0 };

	vec_push(&recording->fds, fd);
	fstat(fd, &info);
	return (struct file_range){ fd, 0, (uint64_t)info.st_size };
}

static bool open_main(struct file_reading *reading, const char *path, bool *in_folder)
{
	AUTO_CLOSE int given = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						      : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct stat info;
	int fd;

	if (given < 0 || fstat(given, &info) < 0)
		return error_set(reading->err, "%s%s", strerror(errno),
				 errno == EACCES ? "; perf lets only a recording's owner read it"
						 : "");
	*in_folder = S_ISDIR(info.st_mode);
	if (*in_folder)
		fd = file_open_regular(given, "data", NULL);
	else if (S_ISREG(info.st_mode))
		fd = fcntl(given, F_DUPFD_CLOEXEC, 0);
	else
		fd = copy_stream(reading, given, path);
	if (fd < 0)
		return !reading->err->kind &&
		       error_set(reading->err, "%s%s",
				 *in_folder ? "it is a folder, and its file 'data': " : "",
				 strerror(errno));
	reading->main = keep_file(reading->recording, fd);
	return true;
}

/* The caller frees `*bytes`. A failed cursor if the section is not whole, or over the limit. */
static struct cursor read_section(const struct file_reading *reading, struct file_section section,
				  uint8_t **bytes)
{
	uint64_t size = reading->main.size;
	bool fits = section.offset <= size && section.size <= size - section.offset &&
		    section.size <= MAX_FEATURE_BYTES;

	*bytes = mem_resize(NULL, fits ? section.size + 1 : 1, 1);
	struct cursor cursor = cursor_over(*bytes, fits ? section.size : 0);

	cursor_require(&cursor, fits && pread(reading->main.fd, *bytes, section.size,
					      (off_t)section.offset) == (ssize_t)section.size);
	return cursor;
}

static struct file_section next_section(struct cursor *cursor)
{
	uint64_t offset = cursor_next(cursor, uint64_t);

	return (struct file_section){ offset, cursor_next(cursor, uint64_t) };
}

static bool read_header(const struct file_reading *reading, struct file_header *header)
{
	struct error *err = reading->err;
	ssize_t size = pread(reading->main.fd, header, sizeof *header, 0);

	if (size <= 0)
		return error_set(err, "it is empty");
	if (has_magic(header->magic, MAGIC_SWAPPED))
		return error_set(
			err,
			"it comes from a machine of the other byte order; import it there, and bring the result");
	if (has_magic(header->magic, MAGIC_OLD))
		return error_set(
			err,
			"it has the format from before perf 3.4; convert it with 'perf inject'");
	if (!has_magic(header->magic, MAGIC))
		return error_set(err, "it is not a perf.data, which begins with " MAGIC);
	if (header->size == PIPE_HEADER_BYTES)
		return true;
	if ((size_t)size < sizeof *header)
		return error_set(err, "it is cut short within its header");
	return (header->size >= sizeof *header && header->attr_size <= MAX_ATTR_BYTES &&
		header->attr_size >= PERF_ATTR_SIZE_VER0 + sizeof(struct file_section)) ||
	       error_set(err, "its header is damaged");
}

/* Each entry is an attr, and the section of its ids. */
static bool read_events(const struct file_reading *reading, const struct file_header *header)
{
	struct file_events *events = &reading->recording->events;
	AUTO_FREE uint8_t *bytes = NULL;
	struct cursor entries = read_section(reading, header->attrs, &bytes);

	while (cursor_left(&entries)) {
		struct cursor attr =
			cursor_take(&entries, header->attr_size - sizeof(struct file_section));
		AUTO_FREE uint8_t *id_bytes = NULL;
		struct cursor ids = read_section(reading, next_section(&entries), &id_bytes);

		if (cursor_require(&entries, !ids.failed) &&
		    !(file_events_add(events, attr, reading->err) &&
		      file_events_add_ids(events, events->list.count - 1, ids, reading->err)))
			return false;
	}
	return !entries.failed ||
	       error_set(reading->err, "it is cut short or damaged within its list of events");
}

static void read_event_types(const struct file_reading *reading, struct file_section section)
{
	AUTO_FREE uint8_t *bytes = NULL;

	section.size = MIN(section.size, (uint64_t)MAX_FILE_EVENTS * EVENT_TYPE_BYTES);
	for (struct cursor entries = read_section(reading, section, &bytes); cursor_left(&entries);)
		feature_take_event_type(reading->recording,
					cursor_take(&entries, EVENT_TYPE_BYTES));
}

/* After the records comes a section for each feature's bit. */
static bool read_features(const struct file_reading *reading, const struct file_header *header)
{
	struct file_section place = { header->data.offset + header->data.size };
	bool lost = false;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		if (!(header->features[feature / 8] >> feature % 8 & 1))
			continue;
		place = (struct file_section){ place.offset + place.size, sizeof place };
		if (!feature_is_needed(feature))
			continue;
		AUTO_FREE uint8_t *entry_bytes = NULL, *bytes = NULL;
		struct cursor entry = read_section(reading, place, &entry_bytes);
		struct cursor content = read_section(reading, next_section(&entry), &bytes);

		if (entry.failed || content.failed)
			lost = true;
		else if (!feature_take(reading->recording, feature, content, reading->err))
			return false;
	}
	if (lost)
		strlist_add(
			&reading->recording->warnings,
			"its end is cut off or damaged: all samples are there, but build ids or names of events may be missing");
	return true;
}

static bool visit(void *context, const struct streamed_record *record)
{
	struct file_reading *reading = context;

	if (record->offset >= reading->next_report) {
		reading->next_report = record->offset + PROGRESS_STEP_BYTES;
		if (!report(reading, reading->done_bytes + record->offset))
			return false;
	}
	return survey_record(reading->recording, record, reading->err);
}

/* `name` begins a warning. `known_end` is one that the caller has seen coming, or NULL. */
static bool read_records(struct file_reading *reading, struct file_range range, const char *name,
			 const char *known_end)
{
	struct recording *recording = reading->recording;
	uint64_t offset;

	reading->next_report = 0;
	enum stream_end end = record_stream_read(range, visit, reading, &offset, reading->err);

	if (end == STREAM_STOPPED || !record_chunks_end_file(&recording->chunks, reading->err))
		return false;
	reading->done_bytes += range.size;
	if (known_end && end != STREAM_DAMAGED)
		strlist_add(&recording->warnings, known_end);
	else if (end != STREAM_WHOLE)
		strlist_format(&recording->warnings,
			       "%s is %s at byte %" PRIu64 ": what comes before is shown", name,
			       end == STREAM_DAMAGED ? "damaged" : "cut short", offset);
	return true;
}

/* perf writes the size of the records, and the features, only when it ends. */
static bool read_main(struct file_reading *reading, const struct file_header *header)
{
	struct file_range range = reading->main;
	const char *known_end = NULL;

	range.offset = header->size == PIPE_HEADER_BYTES ? PIPE_HEADER_BYTES : header->data.offset;
	range.size -= MIN(range.offset, range.size);
	if (header->size == PIPE_HEADER_BYTES)
		return read_records(reading, range, "it", NULL);
	if (!read_events(reading, header))
		return false;
	if (!header->data.size)
		known_end =
			"its perf was killed, or still runs: the samples so far are shown, but it has no table of build ids";
	else if (header->data.size > range.size)
		known_end =
			"it is cut short: the samples before the cut are shown, but its table of build ids is lost";
	else if (!read_features(reading, header))
		return false;
	range.size = known_end ? range.size : header->data.size;
	read_event_types(reading, header->event_types);
	return read_records(reading, range, "it", known_end);
}

/* `perf record --threads` writes data.0, data.1 and so on, which are records and no more. */
static bool open_parts(struct file_reading *reading, const char *folder)
{
	for (unsigned i = 0;; i++) {
		AUTO_FREE char *path = str_format("%s/data.%u", folder, i);
		int fd = file_open_regular(AT_FDCWD, path, NULL);

		if (fd < 0)
			return errno == ENOENT ||
			       error_set(reading->err, "data.%u: %s", i, strerror(errno));
		reading->total_bytes += keep_file(reading->recording, fd).size;
		if (i == MAX_FOLDER_FILES)
			return error_set(
				reading->err,
				"it has more than %d files; make one of them with 'perf inject'",
				MAX_FOLDER_FILES);
	}
}

static bool read_parts(struct file_reading *reading)
{
	for (size_t i = 1; i < reading->recording->fds.count; i++) {
		int fd = reading->recording->fds.items[i];
		struct file_range range = { fd, 0, (uint64_t)lseek(fd, 0, SEEK_END) };
		AUTO_FREE char *name = str_format("its file data.%zu", i - 1);

		if (!read_records(reading, range, name, NULL))
			return false;
	}
	return true;
}

bool perf_file_read(struct recording *recording, const char *path,
		    const struct import_progress *progress, struct error *err)
{
	struct file_reading reading = { recording, progress, err };
	struct file_header header = { 0 };
	bool in_folder = false;

	if (!open_main(&reading, path, &in_folder) || !read_header(&reading, &header))
		return false;
	reading.total_bytes = reading.main.size;
	if ((in_folder && !open_parts(&reading, path)) || !read_main(&reading, &header))
		return false;
	if (recording->is_folder && recording->fds.count == 1)
		return error_set(
			err, in_folder ? "its files data.0, data.1 and so on are missing"
				       : "it is only the header of a recording; name its folder");
	return read_parts(&reading);
}
