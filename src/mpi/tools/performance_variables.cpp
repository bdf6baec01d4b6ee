// Performance variables. The engine always counts; a handle only remembers where the count stood.
#include "mpi/calls.hpp"
#include "mpi/datatypes/datatype.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/interface.hpp"

namespace weft::mpi {
namespace {

using namespace tools;
using Value = unsigned long long;

// One call's view of a session.
class SessionGuard : public ToolInterface::Guard {
 public:
  SessionGuard(Process& process, ToolHandle session)
      : Guard(process), readings(checked_entry((*this)->sessions, session, ErrorClass::t_err_invalid_session)) {}

  Value read(const Reading& reading) const { return reading.offset + statistic_for(reading); }
  void write(Reading& reading, Value value) const { reading.offset = value - statistic_for(reading); }
  void set_started(Reading& reading, bool is_started) const {
    const Value value = read(reading);
    reading.is_started = is_started;
    write(reading, value);
  }

  // Fails with `refusal` for a level.
  Reading& changeable(ToolHandle handle, ErrorClass refusal) const {
    Reading& reading = checked_entry(readings, handle);
    if (reading.meter.is_level()) fail(refusal, "{} is continuous and read-only", reading.meter.name);
    return reading;
  }

  // The same, but MPI_T_PVAR_ALL_HANDLES stands for every handle that can be changed.
  template <class Change>
  void change(ToolHandle handle, ErrorClass refusal, Change apply) const {
    if (handle != ToolHandle::all) return apply(changeable(handle, refusal));
    for (auto& [_, reading] : readings)
      if (!reading.meter.is_level()) apply(reading);
  }

  Readings& readings;

 private:
  Value statistic_for(const Reading& reading) const { return reading.is_started ? (*this)->measure(reading.meter) : 0; }
};

template <class Void>
auto& value_at(Void* buffer) {
  if (!buffer) fail_null_pointer("buf");
  return *static_cast<std::conditional_t<std::is_const_v<Void>, const Value, Value>*>(buffer);
}

void set_started(Process& process, ToolHandle session, ToolHandle handle, bool is_started) {
  const SessionGuard guard(process, session);
  guard.change(handle, ErrorClass::t_err_pvar_no_startstop,
               [&](Reading& reading) { guard.set_started(reading, is_started); });
}

}  // namespace

namespace call {

using Guard = ToolInterface::Guard;

void t_pvar_get_num(Process& process, Out<int> count) {
  const Guard guard(process);
  count.set(meters.size());
}

void t_pvar_get_index(Process& process, std::string_view name, VariableClass kind, Out<int> result) {
  const Guard guard(process);
  const int index = index_named(meters, name);
  if (meters[index].kind != kind) fail(ErrorClass::t_err_invalid_name, "{} is of another class", name);
  result.set(index);
}

void t_pvar_get_info(Process& process, int index, Text name, InOut<int> name_length, Out<Verbosity> verbosity,
                     Out<VariableClass> kind, Out<Handle<Datatype>> type, Out<ToolHandle> enumeration, Text meaning,
                     InOut<int> meaning_length, Out<Binding> binding, Out<int> is_read_only, Out<int> is_continuous,
                     Out<int> is_atomic) {
  const Guard guard(process);
  const Meter& meter = entry_at(meters, index);
  give(meter.name, name, name_length);
  give(meter.meaning, meaning, meaning_length);
  verbosity.set(Verbosity::user_basic);
  kind.set(meter.kind);
  type.set(Handle<Datatype>(&process.predefined<Datatype>("MPI_UNSIGNED_LONG_LONG")));
  enumeration.set(ToolHandle::null);
  binding.set(Binding::no_object);
  is_read_only.set(meter.is_level());
  is_continuous.set(meter.is_level());
  is_atomic.set(!meter.is_level());
}

void t_pvar_session_create(Process& process, Out<ToolHandle> result) {
  const Guard guard(process);
  result.set(guard->sessions.try_emplace(guard->new_handle()).first->first);
}

void t_pvar_session_free(Process& process, InOut<ToolHandle> session) {
  const SessionGuard guard(process, session.get());
  guard->sessions.erase(session.get());
  session.set(ToolHandle::null);
}

void t_pvar_handle_alloc(Process& process, ToolHandle session, int index, void* /*object*/, Out<ToolHandle> result,
                         Out<int> count) {
  const SessionGuard guard(process, session);
  const Meter& meter = entry_at(meters, index);
  result.set(guard.readings.emplace(guard->new_handle(), Reading{meter, meter.is_level()}).first->first);
  count.set(1);
}

void t_pvar_handle_free(Process& process, ToolHandle session, InOut<ToolHandle> handle) {
  const SessionGuard guard(process, session);
  checked_entry(guard.readings, handle.get());
  guard.readings.erase(handle.get());
  handle.set(ToolHandle::null);
}

void t_pvar_start(Process& process, ToolHandle session, ToolHandle handle) {
  set_started(process, session, handle, true);
}

void t_pvar_stop(Process& process, ToolHandle session, ToolHandle handle) {
  set_started(process, session, handle, false);
}

void t_pvar_read(Process& process, ToolHandle session, ToolHandle handle, void* buffer) {
  const SessionGuard guard(process, session);
  value_at(buffer) = guard.read(checked_entry(guard.readings, handle));
}

void t_pvar_write(Process& process, ToolHandle session, ToolHandle handle, const void* buffer) {
  const SessionGuard guard(process, session);
  guard.write(guard.changeable(handle, ErrorClass::t_err_pvar_no_write), value_at(buffer));
}

void t_pvar_reset(Process& process, ToolHandle session, ToolHandle handle) {
  const SessionGuard guard(process, session);
  guard.change(handle, ErrorClass::t_err_pvar_no_write, [&](Reading& reading) { guard.write(reading, 0); });
}

// What other threads count between the reading and the reset is kept for the next reading.
void t_pvar_readreset(Process& process, ToolHandle session, ToolHandle handle, void* buffer) {
  const SessionGuard guard(process, session);
  Reading& reading = guard.changeable(handle, ErrorClass::t_err_pvar_no_write);
  reading.offset -= value_at(buffer) = guard.read(reading);
}

}  // namespace call
}  // namespace weft::mpi
