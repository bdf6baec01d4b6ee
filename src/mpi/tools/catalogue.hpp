// What the tool interface offers. A variable's or category's index is its position here, and never changes.
#pragma once

#include <array>
#include <string_view>

#include "base/settings.hpp"
#include "messaging/statistics.hpp"
#include "mpi/arguments.hpp"

namespace weft::mpi::tools {

// The control variables are `settings::all`.

// In the order of `categories`.
enum class Topic { all, library_settings, command_settings, queues, traffic };

struct ToolCategory {
  std::string_view name, meaning;
};

inline constexpr std::array categories{
    ToolCategory{"weft", "All of Weft's categories"},
    ToolCategory{"library_settings", "Settings that a rank reads, and that can be written while MPI is not running"},
    ToolCategory{"command_settings", "Settings of mpiexec, weft and the compiler wrappers"},
    ToolCategory{"queues", "Receives that wait for a message, and messages that wait for a receive"},
    ToolCategory{"traffic", "Messages, including those that collectives send"}};

struct Meter {
  std::string_view name;
  VariableClass kind;
  Topic topic;
  messaging::Statistic statistic;
  std::string_view meaning;

  // A level is always up to date, and cannot be started, stopped or changed.
  bool is_level() const { return kind == VariableClass::level; }
};

// The performance variables.
inline constexpr std::array meters{
    Meter{"posted_recvq_length", VariableClass::level, Topic::queues, &messaging::Statistics::posted_length,
          "Receives that wait for a message"},
    Meter{"unexpected_recvq_length", VariableClass::level, Topic::queues, &messaging::Statistics::unexpected_length,
          "Messages that wait for a receive"},
    Meter{"unexpected_recvq_buffer_size", VariableClass::level, Topic::queues, &messaging::Statistics::unexpected_bytes,
          "Bytes held for the messages that wait for a receive"},
    Meter{"unexpected_messages", VariableClass::counter, Topic::queues, &messaging::Statistics::messages_unexpected,
          "Messages that were seen before their receive was posted"},
    Meter{"messages_sent", VariableClass::counter, Topic::traffic, &messaging::Statistics::messages_sent,
          "Sends that were started"},
    Meter{"bytes_sent", VariableClass::aggregate, Topic::traffic, &messaging::Statistics::bytes_sent,
          "The size of the sends that were started"},
    Meter{
        "rendezvous_messages_sent", VariableClass::counter, Topic::traffic,
        &messaging::Statistics::messages_by_rendezvous,
        "Sends that had to wait for their receive: large or synchronous ones, and those beyond the receiver's credit"},
    Meter{"messages_received", VariableClass::counter, Topic::traffic, &messaging::Statistics::messages_received,
          "Messages that were matched with a receive"},
    Meter{"bytes_received", VariableClass::aggregate, Topic::traffic, &messaging::Statistics::bytes_received,
          "The size of the messages that were matched with a receive"}};

inline Topic topic_of(const Meter& meter) { return meter.topic; }
inline Topic topic_of(const settings::Setting* setting) {
  return setting->reach == settings::Reach::command ? Topic::command_settings : Topic::library_settings;
}

inline std::string_view name_of(const settings::Setting* setting) { return setting->name; }
inline std::string_view name_of(const auto& entry) requires requires { entry.name; }
{ return entry.name; }

template <class List>
const auto& entry_at(const List& list, int index) {
  if (index < 0 || index >= std::ssize(list)) fail(ErrorClass::t_err_invalid_index, "there is no index {}", index);
  return list[index];
}

template <class List>
int index_named(const List& list, std::string_view name) {
  for (int index = 0; index < std::ssize(list); ++index)
    if (name_of(list[index]) == name) return index;
  fail(ErrorClass::t_err_invalid_name, "nothing is called \"{}\"", name);
}

// Returns a string as every tool function does: as much of it as fits, and the room that all of it needs.
inline void give(std::string_view value, const Text& target, const InOut<int>& length) {
  if (!length.is_wanted()) return;
  if (target.is_wanted() && length.get() > 0) target.set(value, length.get());
  length.set(static_cast<int>(value.size()) + 1);
}

}  // namespace weft::mpi::tools
