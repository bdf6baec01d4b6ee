// Preloaded, it makes every name lookup fail, or never return if LOOKUPS_BLOCK is set.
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
REPLACE(getnameinfo, look_up);
REPLACE(gethostbyname_r, look_up);
REPLACE(gethostbyname, look_up_entry);
REPLACE(gethostbyname2, look_up_entry);
REPLACE(gethostbyaddr, look_up_entry);
