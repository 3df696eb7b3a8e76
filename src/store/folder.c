#include "samptop/store/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "samptop/base/text.h"
#include "samptop/store/result.h"

enum { MAX_ACTIVITY_LENGTH = 64, MAX_NUMBER_DIGITS = 18, MAX_LINKS = 16 };

static const char suffix[] = ".samptop";

struct result_numbers {
	uint64_t *items;
	size_t count, capacity;
};

static void numbers_deinit(struct result_numbers *numbers)
{
	vec_deinit(numbers);
}

void result_place_deinit(struct result_place *place)
{
	free(TAKE(place->name));
	free(TAKE(place->path));
}

void result_places_deinit(struct result_places *places)
{
	vec_each (place, places)
		result_place_deinit(place);
	vec_deinit(places);
}

static struct result_place place_of(const char *folder, const char *activity, uint64_t number)
{
	return (struct result_place){
		str_format("%s::r%" PRIu64, activity, number),
		str_format("%s/%s/r%" PRIu64 "%s", folder, activity, number, suffix),
	};
}

static const char *file_name(const struct result_place *place)
{
	return strrchr(place->path, '/') + 1;
}

char *folder_default(struct error *err)
{
	const char *own = getenv("SAMPTOP_DIR"), *data = getenv("XDG_DATA_HOME");
	const char *home = getenv("HOME");

	if (own && *own)
		return str_dup(own);
	if (data && *data == '/')
		return str_format("%s/samptop", data);
	if (!home || !*home) {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : NULL;
	}
	if (home)
		return str_format("%s/.local/share/samptop", home);
	error_set(err, "there is no home folder for results: set SAMPTOP_DIR");
	return NULL;
}

bool folder_check_activity(const char *activity, struct error *err)
{
	size_t length = strspn(activity, "abcdefghijklmnopqrstuvwxyz"
					 "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");

	if (length && length <= MAX_ACTIVITY_LENGTH && !activity[length] &&
	    !strchr("-.", *activity))
		return true;
	return error_usage(err,
			   "'%s' cannot name an activity: use up to %d letters, digits, _, - "
			   "and ., and begin with neither of the last two",
			   activity, MAX_ACTIVITY_LENGTH);
}

/* Takes only the spelling that place_of() gives. */
static bool parse_file_name(const char *name, uint64_t *number)
{
	if (name[0] != 'r')
		return false;
	size_t digits = strspn(++name, "0123456789");

	*number = strtoull(name, NULL, 10);
	return digits && digits <= MAX_NUMBER_DIGITS && (name[0] != '0' || digits == 1) &&
	       strcmp(name + digits, suffix) == 0;
}

/* The names in a folder, with `r9` before `r10`. One that does not exist is empty. */
static bool read_folder(int dir_fd, const char *path, struct strlist *names)
{
	struct dirent **entries;
	int count = scandirat(dir_fd, path, &entries, NULL, versionsort);

	if (count < 0)
		return errno == ENOENT || errno == ENOTDIR;
	for (int i = 0; i < count; i++) {
		strlist_add(names, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return true;
}

/* Ascending. */
static bool read_numbers(int dir_fd, const char *path, struct result_numbers *numbers)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };
	uint64_t number;

	if (!read_folder(dir_fd, path, &names))
		return false;
	vec_each (name, &names)
		if (parse_file_name(*name, &number))
			vec_push(numbers, number);
	return true;
}

static int enter_path(int dir_fd, const char *path, bool create, int links_left);

/* Root follows only root's links, or another user could choose where it writes and deletes. */
static int enter(int dir_fd, const char *name, bool create, int links_left)
{
	int fd = openat(dir_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	char target[PATH_MAX] = "";
	struct stat info;

	if (fd < 0 && errno == ENOENT && create &&
	    (mkdirat(dir_fd, name, 0700) == 0 || errno == EEXIST))
		return enter(dir_fd, name, false, links_left);
	if (fd < 0 || fstat(fd, &info) < 0 || !S_ISLNK(info.st_mode))
		return fd;
	AUTO_CLOSE int link = fd;

	if (!links_left || (geteuid() == 0 && info.st_uid != 0)) {
		errno = ELOOP;
		return -1;
	}
	if (readlinkat(link, "", target, sizeof target - 1) < 0)
		return -1;
	return enter_path(dir_fd, target, false, links_left - 1);
}

static int enter_path(int dir_fd, const char *path, bool create, int links_left)
{
	AUTO_FREE char *parts = str_dup(path);
	int fd = openat(dir_fd, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	char *rest;

	for (char *name = strtok_r(parts, "/", &rest); name && fd >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		AUTO_CLOSE int parent = fd;

		fd = enter(parent, name, create, links_left);
	}
	return fd;
}

static bool cannot_save(const char *folder, const char *activity, struct error *err)
{
	return error_set(err, "cannot save in %s/%s: %s; set SAMPTOP_DIR to another folder", folder,
			 activity,
			 errno == ELOOP
				 ? "the way there has another user's symbolic link, or a loop"
				 : strerror(errno));
}

/* Opens an activity's folder in order to change it, and lists its results. */
static int open_activity(const char *folder, const char *activity, struct result_numbers *numbers,
			 struct error *err)
{
	if (!folder_check_activity(activity, err))
		return -1;
	AUTO_FREE char *path = str_format("%s/%s", folder, activity);
	int fd = enter_path(AT_FDCWD, path, true, MAX_LINKS);

	if (fd >= 0 && read_numbers(fd, ".", numbers))
		return fd;
	cannot_save(folder, activity, err);
	fd_cleanup(&fd);
	return -1;
}

int folder_create(const char *folder, const char *activity, struct result_place *place,
		  struct error *err)
{
	AUTO(numbers_deinit) struct result_numbers used = { 0 };
	AUTO_CLOSE int dir_fd = open_activity(folder, activity, &used, err);

	if (dir_fd < 0)
		return -1;
	for (uint64_t number = used.count ? used.items[used.count - 1] + 1 : 0;; number++) {
		*place = place_of(folder, activity, number);
		int fd = openat(dir_fd, file_name(place), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				0600);

		if (fd >= 0)
			return fd;
		bool taken = errno == EEXIST || cannot_save(folder, activity, err);

		result_place_deinit(place);
		if (!taken)
			return -1;
	}
}

static bool give_to_group(int dir_fd, const char *name, gid_t group, mode_t mode)
{
	return fchownat(dir_fd, name, (uid_t)-1, group, 0) == 0 &&
	       fchmodat(dir_fd, name, mode, 0) == 0;
}

bool folder_share(const char *folder, const char *activity, gid_t group, struct error *err)
{
	AUTO(numbers_deinit) struct result_numbers numbers = { 0 };
	bool is_new = access(folder, F_OK) < 0;
	AUTO_CLOSE int dir_fd = open_activity(folder, activity, &numbers, err);
	struct stat info;

	if (dir_fd < 0)
		return false;
	if (!give_to_group(dir_fd, ".", group, 0750) ||
	    (is_new && !give_to_group(dir_fd, "..", group, 0710)) || stat(folder, &info) < 0)
		return error_set(err,
				 "cannot share %s/%s: %s; its owner must be root or in the group",
				 folder, activity, strerror(errno));
	return info.st_mode & (info.st_gid == group ? S_IXGRP : S_IXOTH) ||
	       error_set(err, "the group cannot enter %s; allow it with: chgrp %u %s; chmod g+x %s",
			 folder, group, folder, folder);
}

static bool cannot_list(const char *path, struct error *err)
{
	return error_set(err, "cannot read %s: %s%s", path, strerror(errno),
			 errno == EACCES ? RESULT_PRIVATE_ADVICE : "");
}

static bool list_activity(const char *folder, const char *activity, struct result_places *out,
			  struct error *err)
{
	AUTO(numbers_deinit) struct result_numbers numbers = { 0 };
	AUTO_FREE char *path = str_format("%s/%s", folder, activity);

	if (!read_numbers(AT_FDCWD, path, &numbers))
		return cannot_list(path, err);
	vec_each (number, &numbers)
		vec_push(out, place_of(folder, activity, *number));
	return true;
}

bool folder_list(const char *folder, const char *activity, struct result_places *out,
		 struct error *err)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	if (activity)
		return folder_check_activity(activity, err) &&
		       list_activity(folder, activity, out, err);
	if (!read_folder(AT_FDCWD, folder, &names))
		return cannot_list(folder, err);
	/* An activity that another user keeps private must not hide the rest. */
	struct error refusal = { 0 };

	vec_each (name, &names)
		if (folder_check_activity(*name, NULL))
			list_activity(folder, *name, out, &refusal);
	return out->count || !refusal.kind || error_set(err, "%s", refusal.text);
}

static bool same_activity(const struct result_place *a, const struct result_place *b)
{
	return strncmp(a->name, b->name, strcspn(a->name, ":") + 1) == 0;
}

/* Within an activity the highest number is the newest, whatever copying did to the files' times. */
static struct result_place *newest(const struct result_places *places)
{
	struct result_place *best = NULL, *later = NULL;
	double best_time = 0;

	for (size_t i = places->count; i--;) {
		struct result_place *place = &places->items[i];
		struct stat info;

		if ((later && same_activity(place, later)) || stat(place->path, &info) < 0 ||
		    !S_ISREG(info.st_mode) || !info.st_size)
			continue;
		double time = (double)info.st_mtim.tv_sec + (double)info.st_mtim.tv_nsec / 1e9;

		later = place;
		if (!best || time > best_time) {
			best = place;
			best_time = time;
		}
	}
	return best;
}

/* In any letter case, the exact spelling first. */
static struct result_place *named(const struct result_places *places, const char *name)
{
	struct result_place *found = NULL;

	vec_each (place, places)
		if (strcmp(place->name, name) == 0 ||
		    (!found && strcasecmp(place->name, name) == 0))
			found = place;
	return found;
}

static bool not_found(const char *folder, const char *activity, const char *argument,
		      struct error *err)
{
	const char *hint = geteuid() == 0 ? "" : " (results saved under sudo are in root's folder)";

	if (argument && !strstr(argument, "::"))
		return error_set(err,
				 "there is no file %s: name a result file, a saved result such as "
				 "a0::r0, or an activity in %s (see `samptop list results`)%s",
				 argument, folder, hint);
	AUTO_FREE char *home =
		argument ? str_format("%s/%.*s", folder, (int)strcspn(argument, ":"), argument)
			 : NULL;

	if (home && access(home, R_OK | X_OK) < 0 && errno == EACCES)
		return cannot_list(home, err);
	if (argument)
		return error_set(err,
				 "there is no result %s in %s: `samptop list results` shows "
				 "those that exist%s",
				 argument, folder, hint);
	return error_set(err,
			 "there are no results%s%s in %s: save one with `samptop record`, or with "
			 "the s key on the live screen%s",
			 activity ? " of activity " : "", activity ? activity : "", folder, hint);
}

/* Finds a name that is spelled exactly, without listing what may be thousands. */
static bool find_exact(const char *folder, const char *name, struct result_place *place)
{
	const char *separator = strstr(name, "::");
	uint64_t number;

	if (!separator)
		return false;
	AUTO_FREE char *activity = str_ndup(name, (size_t)(separator - name));
	AUTO_FREE char *file = str_format("%s%s", separator + 2, suffix);

	if (!folder_check_activity(activity, NULL) || !parse_file_name(file, &number))
		return false;
	*place = place_of(folder, activity, number);
	if (access(place->path, F_OK) == 0)
		return true;
	result_place_deinit(place);
	return false;
}

bool folder_find(const char *folder, const char *activity, const char *argument,
		 struct result_place *place, struct error *err)
{
	AUTO(result_places_deinit) struct result_places places = { 0 };

	if (argument && (access(argument, F_OK) == 0 || errno == EACCES) &&
	    (!strstr(argument, "::") || strchr(argument, '/'))) {
		*place = (struct result_place){ text_safe(argument), str_dup(argument) };
		return true;
	}
	if (argument && find_exact(folder, argument, place))
		return true;
	if (!folder_list(folder, argument ? NULL : activity, &places, err))
		return false;
	struct result_place *found = argument ? named(&places, argument) : newest(&places);

	if (!found)
		return not_found(folder, activity, argument, err);
	*place = (struct result_place){ TAKE(found->name), TAKE(found->path) };
	return true;
}

/* In any letter case, the exact spelling first. */
static bool list_named_activity(const char *folder, const char *name, struct result_places *out,
				struct error *err)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	if (!list_activity(folder, name, out, err))
		return false;
	if (out->count || !read_folder(AT_FDCWD, folder, &names))
		return true;
	int index = strlist_find(&names, name);

	return index < 0 || list_activity(folder, names.items[index], out, err);
}

bool folder_find_all(const char *folder, const char *activity, const char *argument,
		     struct result_places *out, struct error *err)
{
	struct result_place place;
	struct stat info;

	if (argument && folder_check_activity(argument, NULL) &&
	    (stat(argument, &info) < 0 || S_ISDIR(info.st_mode)) &&
	    !list_named_activity(folder, argument, out, err))
		return false;
	if (out->count)
		return true;
	if (!folder_find(folder, activity, argument, &place, err))
		return false;
	vec_push(out, place);
	return true;
}

/* Describes a result if a rotating recorder of this user made it, under this very name. */
static bool is_rotating(int dir_fd, const struct result_place *place, struct result_info *info)
{
	struct stat file;

	return fstatat(dir_fd, file_name(place), &file, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
	       result_describe(place->path, info, NULL) && info->marks & RESULT_ROTATING;
}

bool folder_prune(const char *folder, const char *activity, struct retention keep,
		  struct error *err)
{
	AUTO(numbers_deinit) struct result_numbers numbers = { 0 };
	AUTO_CLOSE int dir_fd = open_activity(folder, activity, &numbers, err);
	struct retention seen = { 0 };

	for (size_t i = numbers.count; i--;) {
		AUTO(result_place_deinit)
		struct result_place place = place_of(folder, activity, numbers.items[i]);
		AUTO(result_info_deinit) struct result_info info = { 0 };

		if (!is_rotating(dir_fd, &place, &info))
			continue;
		seen.count++;
		seen.bytes += info.bytes;
		bool excess = (keep.count && seen.count > keep.count) ||
			      (keep.bytes && seen.bytes > keep.bytes);

		if (excess && seen.count > 1 && !info.being_written &&
		    unlinkat(dir_fd, file_name(&place), 0) < 0 && errno != ENOENT)
			return error_set(err, "cannot delete %s: %s", place.path, strerror(errno));
	}
	return dir_fd >= 0;
}
