// What the hardware allows, with no MPI: two pinned processes. Prints "name<TAB>microseconds".
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int side;

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

static void report(const char* name, double start, long operations) {
  if (side == 0) printf("%s\t%.4f\n", name, (now() - start) / operations);
}

static void bounce(const char* name, atomic_long* ping, atomic_long* pong) {
  enum { ROUNDS = 1000000 };
  double start = now();
  for (long i = 1; i < 2 * ROUNDS; i += 2) {
    if (side == 0) atomic_store_explicit(ping, i, memory_order_release);
    while (atomic_load_explicit(side ? ping : pong, memory_order_acquire) != i + !side) {
    }
    if (side == 1) atomic_store_explicit(pong, i + 1, memory_order_release);
  }
  report(name, start, 2 * ROUNDS);
}

static void copy(const char* name, size_t bytes, int rounds) {
  char *from = memset(malloc(bytes), 1, bytes), *to = memset(malloc(bytes), 2, bytes);
  double start = now();
  for (int i = 0; i < rounds; i++) {
    memcpy(to, from, bytes);
    __asm__ volatile("" : : "r"(to) : "memory");
  }
  report(name, start, rounds);
}

static void tcp(int fd) {
  enum { ROUNDS = 20000 };
  long word = 0;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  double start = now();
  for (int i = 0; i < ROUNDS; i++) {
    if (side == 0) send(fd, &word, sizeof word, 0);
    while (recv(fd, &word, sizeof word, MSG_DONTWAIT) < 0) {
    }
    if (side == 1) send(fd, &word, sizeof word, 0);
  }
  report("loopback TCP 8B, one way", start, 2 * ROUNDS);
}

int main(void) {
  atomic_long* words = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t length = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (void*)&address, length) || listen(listener, 1) ||
      getsockname(listener, (void*)&address, &length) || connect(fd, (void*)&address, length))
    return perror("loopback"), 1;
  side = fork() == 0;
  cpu_set_t core;
  CPU_ZERO(&core);
  CPU_SET(side, &core);
  if (sched_setaffinity(0, sizeof core, &core)) perror("pinning");

  bounce("one shared cache line, one way", words, words);
  bounce("a cache line per direction, one way", words + 64, words + 128);
  tcp(side ? fd : accept(listener, NULL, NULL));
  if (side == 1) return 0;
  wait(NULL);
  copy("memcpy 64KiB, one core", 64 << 10, 20000);
  copy("memcpy 1MiB, one core", 1 << 20, 2000);
  copy("memcpy 32MiB, one core", 32 << 20, 40);
}
