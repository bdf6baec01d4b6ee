// MPI_T, before, during and after MPI. Every error handler is fatal, so a code that comes back has bypassed them.
#include <algorithm>
#include <set>

#include "support/job.hpp"

using namespace weft::test;

namespace {

using Value = unsigned long long;

void check_not_initialised() {
  int number = 0;
  REQUIRE(MPI_T_cvar_get_num(&number) == MPI_T_ERR_NOT_INITIALIZED);
  REQUIRE(MPI_T_source_get_num(&number) == MPI_T_ERR_NOT_INITIALIZED);
  REQUIRE(MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
}

void check_error_codes() {
  std::set<std::string> texts;
  for (const int code : {MPI_T_ERR_CANNOT_INIT, MPI_T_ERR_NOT_ACCESSIBLE, MPI_T_ERR_MEMORY, MPI_T_ERR_INVALID,
                         MPI_T_ERR_INVALID_NAME, MPI_T_ERR_CVAR_SET_NEVER, MPI_T_ERR_PVAR_NO_ATOMIC}) {
    REQUIRE(ask(MPI_Error_class, code) == code);
    REQUIRE(texts.insert(error_text(code)).second);
  }
  REQUIRE(error_text(MPI_T_ERR_INVALID_INDEX) == "invalid MPI_T index");
}

struct Control {
  explicit Control(const char* name) {
    const int index = ask(MPI_T_cvar_get_index, name);
    REQUIRE(MPI_T_cvar_get_info(index, nullptr, nullptr, nullptr, &type, &enumeration, nullptr, nullptr, nullptr,
                                &scope) == MPI_SUCCESS);
    REQUIRE(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS);
  }
  int number() const { return ask(MPI_T_cvar_read, handle); }
  int write(int number) const { return MPI_T_cvar_write(handle, &number); }
  std::string text() const {
    std::vector<char> buffer(count, 'x');
    MPI_T_cvar_read(handle, buffer.data());
    return buffer.data();
  }

  MPI_T_cvar_handle handle{};
  MPI_T_enum enumeration{};
  MPI_Datatype type{};
  int scope = 0, count = 0;
};

void check_control_variables() {
  Control copy("WEFT_KERNEL_COPY");
  REQUIRE(copy.type == MPI_INT && copy.count == 1 && copy.scope == MPI_T_SCOPE_LOCAL && copy.number() == 1);
  REQUIRE(copy.write(2) == MPI_T_ERR_INVALID && copy.write(0) == MPI_SUCCESS && copy.number() == 0);
  char name[8] = "";
  int items = 0, value = -1, length = sizeof name;
  MPI_T_enum_get_info(copy.enumeration, &items, nullptr, nullptr);
  MPI_T_enum_get_item(copy.enumeration, 0, &value, name, &length);
  REQUIRE(items == 2 && value == 0 && name == std::string("off") && length == 4);
  REQUIRE(MPI_T_enum_get_item(copy.enumeration, 2, &value, name, &length) == MPI_T_ERR_INVALID_INDEX);
  REQUIRE(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &items, name, &length) == MPI_T_ERR_INVALID_HANDLE);
  const Control stale = copy;
  REQUIRE(MPI_T_cvar_handle_free(&copy.handle) == MPI_SUCCESS && copy.handle == MPI_T_CVAR_HANDLE_NULL);
  REQUIRE(stale.write(1) == MPI_T_ERR_INVALID_HANDLE);

  const Control fan_out("WEFT_FAN_OUT");
  REQUIRE(fan_out.scope == MPI_T_SCOPE_READONLY && fan_out.enumeration == MPI_T_ENUM_NULL && fan_out.number() == 32);
  REQUIRE(fan_out.write(2) == MPI_T_ERR_CVAR_SET_NEVER);
  REQUIRE(Control("WEFT_SHM").scope == MPI_T_SCOPE_ALL_EQ);

  const Control kinds("WEFT_MEMORY_ALLOC_KINDS");
  REQUIRE(kinds.type == MPI_CHAR && kinds.text().empty());
  REQUIRE(MPI_T_cvar_write(kinds.handle, "mpi:alloc_mem") == MPI_SUCCESS && kinds.text() == "mpi:alloc_mem");
  REQUIRE(MPI_T_cvar_write(kinds.handle, std::string(kinds.count, 'x').c_str()) == MPI_T_ERR_INVALID);
  REQUIRE(MPI_T_cvar_get_index("WEFT_NOTHING", &value) == MPI_T_ERR_INVALID_NAME);
  REQUIRE(MPI_T_cvar_get_num(nullptr) == MPI_T_ERR_INVALID);
}

void check_settings_in_force() {
  REQUIRE(info_value(Info(MPI_Comm_get_info, world), "mpi_memory_alloc_kinds") == "mpi,system,mpi:alloc_mem");
  REQUIRE(Control("WEFT_KERNEL_COPY").write(1) == MPI_T_ERR_CVAR_SET_NOT_NOW);
}

// Each variable is in exactly one category, and each category but the first is in the first.
void check_categories() {
  const int count = ask(MPI_T_category_get_num);
  const std::array listers{MPI_T_category_get_cvars, MPI_T_category_get_pvars, MPI_T_category_get_categories};
  std::array<Ints, 3> found{Ints(), Ints(), Ints{0}};
  for (int category = 0; category < count; ++category) {
    char name[64] = "", start[4] = "";
    int name_length = sizeof name, start_length = sizeof start, sizes[3] = {};
    MPI_T_category_get_info(category, name, &name_length, start, &start_length, sizes, sizes + 1, sizes + 2);
    REQUIRE(ask(MPI_T_category_get_index, name) == category && ask(MPI_T_category_get_num_events, category) == 0);
    REQUIRE(std::string(start).size() == 3 && start_length > 4);
    for (int kind = 0; kind < 3; ++kind) {
      Ints members = blank(sizes[kind] + 1);
      listers[kind](category, sizes[kind] + 1, members.data());
      REQUIRE(members.back() == untouched);
      found[kind].insert(found[kind].end(), members.begin(), members.end() - 1);
    }
  }
  for (Ints& indices : found) std::ranges::sort(indices);
  REQUIRE(found ==
          std::array{sequence(0, ask(MPI_T_cvar_get_num)), sequence(0, ask(MPI_T_pvar_get_num)), sequence(0, count)});
  REQUIRE(MPI_T_category_get_cvars(count, 0, nullptr) == MPI_T_ERR_INVALID_INDEX);
}

void check_events() {
  int number = 1;
  MPI_Count time = 0;
  MPI_T_event_registration registration{};
  REQUIRE(MPI_T_event_get_num(&number) == MPI_SUCCESS && number == 0);
  REQUIRE(MPI_T_event_get_index("anything", &number) == MPI_T_ERR_INVALID_NAME);
  REQUIRE(MPI_T_event_handle_alloc(0, nullptr, MPI_INFO_NULL, &registration) == MPI_T_ERR_INVALID_INDEX);
  REQUIRE(MPI_T_event_handle_free(registration, nullptr, nullptr) == MPI_T_ERR_INVALID_HANDLE);
  REQUIRE(MPI_T_source_get_timestamp(0, &time) == MPI_T_ERR_INVALID_INDEX);
}

struct Meter {
  Meter(MPI_T_pvar_session session, const char* name, int kind) : session(session) {
    const int index = ask(MPI_T_pvar_get_index, name, kind);
    MPI_Datatype type{};
    int own_kind = 0, binding = 0, is_continuous = -1;
    MPI_T_pvar_get_info(index, nullptr, nullptr, nullptr, &own_kind, &type, nullptr, nullptr, nullptr, &binding,
                        nullptr, &is_continuous, nullptr);
    REQUIRE(own_kind == kind && type == MPI_UNSIGNED_LONG_LONG && binding == MPI_T_BIND_NO_OBJECT);
    REQUIRE(is_continuous == (kind == MPI_T_PVAR_CLASS_LEVEL));
    REQUIRE(ask(MPI_T_pvar_handle_alloc, session, index, nullptr, &handle) == 1);
  }
  Value value() const { return ask<Value>(MPI_T_pvar_read, session, handle); }

  MPI_T_pvar_session session;
  MPI_T_pvar_handle handle{};
};

// For one or two ranks. Counting starts before MPI does, so that no message can come too early.
void check_performance_variables() {
  auto session = ask<MPI_T_pvar_session>(MPI_T_pvar_session_create);
  const Meter posted(session, "posted_recvq_length", MPI_T_PVAR_CLASS_LEVEL);
  const Meter unexpected(session, "unexpected_recvq_length", MPI_T_PVAR_CLASS_LEVEL);
  const Meter held(session, "unexpected_recvq_buffer_size", MPI_T_PVAR_CLASS_LEVEL);
  const Meter early(session, "unexpected_messages", MPI_T_PVAR_CLASS_COUNTER);
  const Meter sent(session, "messages_sent", MPI_T_PVAR_CLASS_COUNTER);
  const Meter bytes_sent(session, "bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE);
  const Meter offered(session, "rendezvous_messages_sent", MPI_T_PVAR_CLASS_COUNTER);
  const Meter received(session, "messages_received", MPI_T_PVAR_CLASS_COUNTER);
  const Meter bytes(session, "bytes_received", MPI_T_PVAR_CLASS_AGGREGATE);
  REQUIRE(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES) == MPI_SUCCESS);
  REQUIRE(MPI_T_pvar_stop(session, posted.handle) == MPI_T_ERR_PVAR_NO_STARTSTOP);
  REQUIRE(MPI_T_pvar_reset(session, posted.handle) == MPI_T_ERR_PVAR_NO_WRITE);

  const Job job;
  Ints space(large_count);
  const MPI_Request receive = post(MPI_Irecv, space.data(), large_count, MPI_INT, left, 9, world);
  REQUIRE(posted.value() == 1);
  for (int tag = 0; tag < 3; ++tag) send_pattern(0, 10, right, tag);
  MPI_Probe(left, 2, world, MPI_STATUS_IGNORE);
  REQUIRE(unexpected.value() == 3 && held.value() == 120 && early.value() == 3);
  for (int tag = 0; tag < 3; ++tag) receive_ints(10, left, tag);
  send_pattern(0, large_count, right, 9);
  wait_for(receive);
  REQUIRE(posted.value() == 0 && sent.value() == 4 && offered.value() == 1 && received.value() == 4);
  REQUIRE(bytes.value() == 120 + large_count * sizeof(int) && bytes_sent.value() == bytes.value());

  MPI_T_pvar_stop(session, sent.handle);
  REQUIRE(ask<Value>(MPI_T_pvar_readreset, session, received.handle) == 4);
  const Value hundred = 100;
  MPI_T_pvar_write(session, bytes.handle, &hundred);
  send_pattern(0, 1, right, 0);
  receive_ints(1, left, 0);
  REQUIRE(sent.value() == 4 && received.value() == 1 && bytes.value() == 104);
  MPI_T_pvar_reset(session, MPI_T_PVAR_ALL_HANDLES);
  REQUIRE(sent.value() == 0 && bytes.value() == 0);

  Value value = 0;
  int index = 0;
  REQUIRE(MPI_T_pvar_get_index("messages_sent", MPI_T_PVAR_CLASS_TIMER, &index) == MPI_T_ERR_INVALID_NAME);
  REQUIRE(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, &value) == MPI_T_ERR_INVALID_HANDLE);
  REQUIRE(MPI_T_pvar_read(ask<MPI_T_pvar_session>(MPI_T_pvar_session_create), sent.handle, &value) ==
          MPI_T_ERR_INVALID_HANDLE);
  REQUIRE(MPI_T_pvar_session_free(&session) == MPI_SUCCESS && session == MPI_T_PVAR_SESSION_NULL);
  REQUIRE(MPI_T_pvar_read(sent.session, sent.handle, &value) == MPI_T_ERR_INVALID_SESSION);
  check_settings_in_force();
}

}  // namespace

int main() {
  check_not_initialised();
  check_error_codes();
  for (const int level : {MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE}) REQUIRE(ask(MPI_T_init_thread, level) == level);
  check_control_variables();
  check_categories();
  check_events();
  const Meter bytes(ask<MPI_T_pvar_session>(MPI_T_pvar_session_create), "bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_start(bytes.session, bytes.handle);
  check_performance_variables();
  REQUIRE(MPI_T_finalize() == MPI_SUCCESS && bytes.value() >= 124 + large_count * sizeof(int));
  REQUIRE(MPI_T_finalize() == MPI_SUCCESS);
  check_not_initialised();
  ask(MPI_T_init_thread, MPI_THREAD_SINGLE);
  REQUIRE(MPI_T_pvar_stop(bytes.session, bytes.handle) == MPI_T_ERR_INVALID_SESSION);
}
