// Preloaded, it makes every name lookup fail, or never return if LOOKUPS_BLOCK is set.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

static int look_up(void) {
  while (getenv("LOOKUPS_BLOCK")) pause();
  return EAI_FAIL;
}

static struct hostent* look_up_entry(void) {
  look_up();
  return NULL;
}

// Aliases, so that the many unused parameters need not be spelt out.
#define REPLACE(function, replacement) \
  extern __typeof__(replacement) broken_##function __asm__(#function) __attribute__((alias(#replacement)))

REPLACE(getaddrinfo, look_up);
REPLACE(gethostbyname_r, look_up);
REPLACE(gethostbyname, look_up_entry);
REPLACE(gethostbyname2, look_up_entry);
REPLACE(gethostbyaddr, look_up_entry);

// Writing an address in digits is no lookup.
int getnameinfo(const struct sockaddr* address, socklen_t size, char* host, socklen_t host_size, char* service,
                socklen_t service_size, int flags) {
  __typeof__(getnameinfo)* real = dlsym(RTLD_NEXT, "getnameinfo");
  return flags & NI_NUMERICHOST ? real(address, size, host, host_size, service, service_size, flags) : look_up();
}
