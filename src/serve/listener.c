#include "listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "samptop/base/text.h"

static bool is_loopback(const struct addrinfo *info)
{
	const struct sockaddr_in *v4 = (const void *)info->ai_addr;
	const struct sockaddr_in6 *v6 = (const void *)info->ai_addr;

	return info->ai_family == AF_INET
		       ? ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
		       : IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
}

static struct addrinfo *look_up(const char *address, struct error *err)
{
	const char *colon = strrchr(address, ':');
	bool bracketed = colon && colon > address && *address == '[' && colon[-1] == ']';
	struct addrinfo *found = NULL;
	uint64_t port;

	if (!colon || !text_to_u64(colon + 1, &port) || port > UINT16_MAX ||
	    (!bracketed && strchr(address, ':') != colon)) {
		error_usage(err,
			    "--listen: '%s' is not ADDR:PORT, as in 127.0.0.1:9746 or [::1]:9746",
			    address);
		return NULL;
	}
	AUTO_FREE char *host =
		str_ndup(address + bracketed, (size_t)(colon - address) - (bracketed ? 2 : 0));
	int status = getaddrinfo(*host ? host : NULL, colon + 1,
				 &(struct addrinfo){ .ai_flags = AI_PASSIVE | AI_NUMERICSERV,
						     .ai_socktype = SOCK_STREAM },
				 &found);

	if (status)
		error_usage(err, "--listen: '%s': %s; give an address of this machine", address,
			    gai_strerror(status));
	return found;
}

static int listen_on(const struct addrinfo *info, const char *address, struct error *err)
{
	int fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, info->ai_addr, info->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	error_set(err, "cannot listen on %s: %s; choose another address or port with --listen",
		  address, strerror(errno));
	fd_cleanup(&fd);
	return -1;
}

int listener_open(const char *address, bool loopback_only, struct error *err)
{
	struct addrinfo *info = look_up(address, err);
	int fd = -1;

	if (!info)
		return -1;
	if (loopback_only && !is_loopback(info))
		error_usage(
			err,
			"results are private, so listening on %s, beyond loopback, needs --token-file",
			address);
	else
		fd = listen_on(info, address, err);
	freeaddrinfo(info);
	return fd;
}

char *listener_address(int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof address;
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
		getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
			    NI_NUMERICHOST | NI_NUMERICSERV);
	return str_format(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}
