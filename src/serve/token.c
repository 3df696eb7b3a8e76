#include "token.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "samptop/base/file.h"
#include "samptop/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ADVICE "make one with: (umask 077; head -c 20 /dev/urandom | base32 >FILE)"

enum { MAX_FILE_BYTES = 4 * TOKEN_MAX_LENGTH };

static bool take_text(struct token *token, char *contents, size_t size, struct error *err)
{
	bool is_binary = strlen(contents) < size;
	size_t mark = text_starts_with(contents, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	const char *text = text_trim(contents + mark);

	if (strpbrk(text, "\r\n") && !is_binary)
		return error_set(err, "it has several lines, and a token is one");
	for (const char *at = text; *at; at++)
		is_binary |= *at < ' ' || *at > '~';
	if (is_binary)
		return error_set(err, "a token is printable ASCII, and this is not");
	if (!*text)
		return error_set(err, "it is empty");
	if (strlen(text) > TOKEN_MAX_LENGTH)
		return error_set(err, "a token has at most %d characters", TOKEN_MAX_LENGTH);
	*token = (struct token){ 0 };
	memcpy(token->text, text, strlen(text));
	return true;
}

bool token_read(struct token *token, const char *path, struct error *err)
{
	struct stat info;
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &info);
	size_t size;

	if (fd < 0)
		return error_set(err, "cannot read the token file %s: %s; " ADVICE, path,
				 errno == EINVAL ? "it is not a regular file" : strerror(errno));
	if (info.st_mode & (S_IRWXG | S_IRWXO))
		return error_set(
			err,
			"others can read or change the token file %s; put a new token in it after 'chmod 600 %s'",
			path, path);
	AUTO_FREE char *contents = file_read_open(fd, MAX_FILE_BYTES, &size);

	if (contents && take_text(token, contents, size, err))
		return true;
	return error_set(err, "%s holds no token: %s; " ADVICE, path,
			 contents ? err->text : strerror(errno));
}

bool token_matches(const struct token *token, const char *offered)
{
	struct token padded = { 0 };
	volatile char difference = 0;

	if (!offered || strlen(offered) > TOKEN_MAX_LENGTH)
		return false;
	memcpy(padded.text, offered, strlen(offered));
	for (size_t i = 0; i < sizeof padded.text; i++)
		difference = (char)(difference | (padded.text[i] ^ token->text[i]));
	return !difference;
}
