// Every setting is a control variable of the same name. Its value is the environment's.
#include <cstdlib>
#include <cstring>

#include "mpi/calls.hpp"
#include "mpi/datatypes/datatype.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/interface.hpp"

namespace weft::mpi {
namespace {

using settings::Reach;
using settings::Setting;
using Guard = ToolInterface::Guard;

constexpr int least_text_room = 4096;
// The one enumeration. An item's value is its index.
constexpr std::array<std::string_view, 2> switch_positions{"off", "on"};

bool is_text(const Setting& setting) { return !setting.is_switch() && !setting.is_number(); }

VariableScope scope_of(const Setting& setting) {
  if (setting.reach == Reach::command) return VariableScope::readonly;
  return setting.reach == Reach::job ? VariableScope::all_eq : VariableScope::local;
}

int integer_value(const Setting& setting) try {
  return setting.is_switch() ? setting.enabled() : setting.number();
} catch (const Error& error) {
  throw Error(ErrorClass::t_err_invalid, error.what());
}

std::string word_for(const tools::Control& control, const void* buffer) {
  if (is_text(control.setting)) {
    const auto* word = static_cast<const char*>(buffer);
    if (!std::memchr(word, '\0', control.count)) fail(ErrorClass::t_err_invalid, "the string is too long");
    return word;
  }
  const int number = *static_cast<const int*>(buffer);
  if (number < 0 || (control.setting.is_switch() && number > 1))
    fail(ErrorClass::t_err_invalid, "{} cannot be {}", control.setting.name, number);
  return control.setting.is_switch() ? std::string(switch_positions[number]) : std::to_string(number);
}

void check_enumeration(ToolHandle handle) {
  if (handle != ToolHandle::switch_enumeration) fail(ErrorClass::t_err_invalid_handle, "there is no such enumeration");
}

}  // namespace

namespace call {

using namespace tools;

void t_enum_get_info(Process& process, ToolHandle enumeration, Out<int> count, Text name, InOut<int> name_length) {
  const Guard guard(process);
  check_enumeration(enumeration);
  count.set(switch_positions.size());
  give("switch", name, name_length);
}

void t_enum_get_item(Process& process, ToolHandle enumeration, int index, Out<int> value, Text name,
                     InOut<int> name_length) {
  const Guard guard(process);
  check_enumeration(enumeration);
  give(entry_at(switch_positions, index), name, name_length);
  value.set(index);
}

void t_cvar_get_num(Process& process, Out<int> count) {
  const Guard guard(process);
  count.set(settings::all.size());
}

void t_cvar_get_index(Process& process, std::string_view name, Out<int> index) {
  const Guard guard(process);
  index.set(index_named(settings::all, name));
}

void t_cvar_get_info(Process& process, int index, Text name, InOut<int> name_length, Out<Verbosity> verbosity,
                     Out<Handle<Datatype>> type, Out<ToolHandle> enumeration, Text meaning, InOut<int> meaning_length,
                     Out<Binding> binding, Out<VariableScope> scope) {
  const Guard guard(process);
  const Setting& setting = *entry_at(settings::all, index);
  give(setting.name, name, name_length);
  give(setting.meaning, meaning, meaning_length);
  verbosity.set(Verbosity::user_basic);
  type.set(Handle<Datatype>(&process.predefined<Datatype>(is_text(setting) ? "MPI_CHAR" : "MPI_INT")));
  enumeration.set(setting.is_switch() ? ToolHandle::switch_enumeration : ToolHandle::null);
  binding.set(Binding::no_object);
  scope.set(scope_of(setting));
}

void t_cvar_handle_alloc(Process& process, int index, void* /*object*/, Out<ToolHandle> result, Out<int> count) {
  const Guard guard(process);
  const Setting& setting = *entry_at(settings::all, index);
  const Control control{setting, is_text(setting) ? std::max<int>(least_text_room, setting.text().size() + 1) : 1};
  const ToolHandle handle = guard->new_handle();
  guard->controls.emplace(handle, control);
  result.set(handle);
  count.set(control.count);
}

void t_cvar_handle_free(Process& process, InOut<ToolHandle> handle) {
  const Guard guard(process);
  checked_entry(guard->controls, handle.get());
  guard->controls.erase(handle.get());
  handle.set(ToolHandle::null);
}

void t_cvar_read(Process& process, ToolHandle handle, void* buffer) {
  const Guard guard(process);
  const Control& control = checked_entry(guard->controls, handle);
  if (!buffer) fail_null_pointer("buf");
  if (is_text(control.setting))
    Text(static_cast<char*>(buffer), "buf", control.count).set(control.setting.text());
  else
    *static_cast<int*>(buffer) = integer_value(control.setting);
}

void t_cvar_write(Process& process, ToolHandle handle, const void* buffer) {
  const Guard guard(process);
  const Control& control = checked_entry(guard->controls, handle);
  const char* name = control.setting.name;
  if (!buffer) fail_null_pointer("buf");
  if (control.setting.reach == Reach::command) fail(ErrorClass::t_err_cvar_set_never, "no rank reads {}", name);
  if (guard->is_mpi_running()) fail(ErrorClass::t_err_cvar_set_not_now, "{} is read when MPI starts", name);
  if (setenv(name, word_for(control, buffer).c_str(), true) != 0) throw std::bad_alloc();
}

}  // namespace call
}  // namespace weft::mpi
