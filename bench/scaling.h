// What scaling.c and scaling_pgas.cpp share: each kind of operation is timed with N and with 10 N of it outstanding.
// Their arguments are `--cpu`, for CPU time on a busy machine, and parts of names, to run only the kinds that have one.
#pragma once

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { WORST_RATIO = 20, LEAST_ROUNDS = 2, MOST_ROUNDS = 5 };

struct Kind {
  const char* name;
  int count;
  void (*work)(int count);
};

// The including program defines this. It is collective, and also serves as a barrier.
static double largest_of_all_ranks(double value);

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static double time_of(void (*work)(int), int count, clockid_t clock) {
  largest_of_all_ranks(0);
  const double start = seconds_on(clock);
  work(count);
  return largest_of_all_ranks(seconds_on(clock) - start);
}

// Returns whether the kind grows too fast. Each time is the best of several, and of more if that may excuse it.
static int time_growth(const struct Kind* kind, clockid_t clock, int prints) {
  double small = 1e9, large = 1e9;
  for (int round = 0; round < LEAST_ROUNDS || (round < MOST_ROUNDS && large > WORST_RATIO * small); round++) {
    // Ten runs together meet as much noise as the large one.
    double first = 0;
    for (int run = 0; run < 10; run++) first += time_of(kind->work, kind->count, clock) / 10;
    const double second = time_of(kind->work, 10 * kind->count, clock);
    if (first < small) small = first;
    if (second < large) large = second;
    if (large > 2) break;
  }
  const int is_slow = large > WORST_RATIO * small;
  if (prints) {
    printf("| %s | %d | %.2f | %.2f | %.1f%s |\n", kind->name, kind->count, small / kind->count * 1e6,
           large / kind->count * 1e5, large / small, is_slow ? " TOO SLOW" : "");
    fflush(stdout);
  }
  return is_slow;
}

// Returns how many kinds grow too fast.
static int time_kinds(const struct Kind* kinds, int count, int argc, char** argv, int prints) {
  const int has_flag = argc > 1 && strcmp(argv[1], "--cpu") == 0, first_name = 1 + has_flag;
  int slow = 0;
  if (prints) puts("| Outstanding | N | µs each at N | at 10 N | Ratio of the times |\n|---|---|---|---|---|");
  for (int i = 0; i < count; i++) {
    int is_chosen = argc == first_name;
    for (int name = first_name; name < argc; name++) is_chosen |= strstr(kinds[i].name, argv[name]) != NULL;
    if (is_chosen) slow += time_growth(&kinds[i], has_flag ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, prints);
  }
  return slow;
}
