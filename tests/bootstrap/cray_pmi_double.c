// Stands in for Cray's libpmi2, and ends the process at anything that the real one is reported to take badly.
// The tasks meet in the folder PALS_SPOOL_DIR. DOUBLE_SIZE and DOUBLE_MAPPING describe the job.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KEY_SPACE = 64, VALUE_SPACE = 1024, FAILED = -1 };

static const char job[] = "double";
static int own_rank, job_size, fences, is_running;
static long most_entries;

static void demand(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "libpmi2: %s\n", complaint);
  _exit(99);
}

static FILE* open_entry(const char* key, const char* mode) {
  demand(is_running, "not initialised");
  demand(strlen(key) < KEY_SPACE && !strpbrk(key, ";= "), "bad key");
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("PALS_SPOOL_DIR"), key);
  return fopen(path, mode);
}

static FILE* open_arrival(int rank, const char* mode) {
  char key[KEY_SPACE];
  snprintf(key, sizeof key, "arrival+%d+%d", fences, rank);
  return open_entry(key, mode);
}

// The store is for the whole job. A file grows by a byte for each entry.
static long count_entry(void) {
  FILE* tally = open_entry("entries+", "a");
  demand(tally && fputc('.', tally) != EOF && fflush(tally) == 0, "no tally");
  const long count = lseek(fileno(tally), 0, SEEK_CUR);
  fclose(tally);
  return count;
}

static void take_signal(int number) { _exit(number); }

int PMI2_Init(int* spawned, int* size, int* rank, int* appnum) {
  demand(!is_running, "initialised twice");
  if (!getenv("DOUBLE_SIZE")) return FAILED;
  is_running = 1;
  signal(SIGSEGV, take_signal);
  *size = job_size = strtol(getenv("DOUBLE_SIZE"), NULL, 10);
  *rank = own_rank = strtol(getenv(getenv("PALS_RANKID") ? "PALS_RANKID" : "ALPS_APP_PE"), NULL, 10) % job_size;
  const char* room = getenv("PMI_MAX_KVS_ENTRIES");
  most_entries = room ? strtol(room, NULL, 10) : 3 * job_size + 6;
  *spawned = 0;
  *appnum = -1;
  return 0;
}

int PMI2_Job_GetId(char* id, int space) { return snprintf(id, space, "%s", job) < space ? 0 : FAILED; }

int PMI2_Info_GetJobAttr(const char* name, char* value, int space, int* found) {
  demand(strcmp(name, "PMI_process_mapping") == 0, "an unknown attribute may hang");
  const char* mapping = getenv("DOUBLE_MAPPING");
  *found = mapping != NULL;
  if (mapping) snprintf(value, space, "%s", mapping);
  return 0;
}

int PMI2_KVS_Put(const char* key, const char* value) {
  demand(*value && strlen(value) < VALUE_SPACE && !strpbrk(value, ";="), "bad value");
  demand(count_entry() <= most_entries, "the store is full");
  FILE* entry = open_entry(key, "wx");
  demand(entry != NULL, "a key was put twice");
  fprintf(entry, "%d %s", fences, value);
  return fclose(entry);
}

// Only the next get waits for the others.
int PMI2_KVS_Fence(void) {
  ++fences;
  return fclose(open_arrival(own_rank, "w"));
}

int PMI2_KVS_Get(const char* id, int source, const char* key, char* value, int space, int* length) {
  demand(strcmp(id, job) == 0 && source < job_size && space >= VALUE_SPACE, "bad arguments to get");
  for (int rank = 0; rank < job_size; ++rank) {
    FILE* arrival;
    while (!(arrival = open_arrival(rank, "r"))) usleep(1000);
    fclose(arrival);
  }
  FILE* entry = open_entry(key, "r");
  int fences_before_put = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the double wrote the number
  demand(entry && fscanf(entry, "%d %1023s", &fences_before_put, value) == 2 && fences_before_put < fences,
         "key was not found");
  *length = (int)strlen(value);
  return fclose(entry);
}

int PMI2_Abort(int is_whole_job, const char* message) {
  demand(is_whole_job && message, "the other tasks would live on");
  puts("job ended");
  exit(is_whole_job);
}

int PMI2_Finalize(void) {
  for (int rank = 0; rank < job_size; ++rank) {
    FILE* arrival = open_arrival(rank, "r");
    demand(arrival != NULL, "a task left before the last fence was complete");
    fclose(arrival);
  }
  is_running = 0;
  return 0;
}
