// The categories that group the variables.
#include <numeric>

#include "mpi/calls.hpp"
#include "mpi/tools/catalogue.hpp"
#include "mpi/tools/interface.hpp"

namespace weft::mpi {
namespace {

using namespace tools;
using Indices = std::vector<int>;

template <class List>
Indices members_of(int category, const List& variables) {
  Indices indices;
  for (int index = 0; index < std::ssize(variables); ++index)
    if (topic_of(variables[index]) == static_cast<Topic>(category)) indices.push_back(index);
  return indices;
}

Indices subcategories_of(int category) {
  Indices indices(static_cast<Topic>(category) == Topic::all ? categories.size() - 1 : 0);
  std::iota(indices.begin(), indices.end(), 1);
  return indices;
}

const ToolCategory& category_at(Process& process, int index) {
  const ToolInterface::Guard guard(process);
  return entry_at(categories, index);
}

void list(Process& process, int category, const Indices& members, int room, const OutArray<int>& indices) {
  category_at(process, category);
  require_not_negative(room, "len");
  for (int i = 0; i < room && i < std::ssize(members); ++i) indices.set(i, members[i]);
}

}  // namespace

namespace call {

void t_category_get_num(Process& process, Out<int> count) {
  const ToolInterface::Guard guard(process);
  count.set(categories.size());
}

void t_category_changed(Process& process, Out<int> update_number) {
  const ToolInterface::Guard guard(process);
  update_number.set(0);
}

void t_category_get_index(Process& process, std::string_view name, Out<int> index) {
  const ToolInterface::Guard guard(process);
  index.set(index_named(categories, name));
}

void t_category_get_info(Process& process, int index, Text name, InOut<int> name_length, Text meaning,
                         InOut<int> meaning_length, Out<int> control_count, Out<int> performance_count,
                         Out<int> category_count) {
  const ToolCategory& category = category_at(process, index);
  give(category.name, name, name_length);
  give(category.meaning, meaning, meaning_length);
  control_count.set(std::ssize(members_of(index, settings::all)));
  performance_count.set(std::ssize(members_of(index, meters)));
  category_count.set(std::ssize(subcategories_of(index)));
}

void t_category_get_num_events(Process& process, int index, Out<int> count) {
  category_at(process, index);
  count.set(0);
}

void t_category_get_cvars(Process& process, int index, int room, OutArray<int> indices) {
  list(process, index, members_of(index, settings::all), room, indices);
}

void t_category_get_pvars(Process& process, int index, int room, OutArray<int> indices) {
  list(process, index, members_of(index, meters), room, indices);
}

void t_category_get_categories(Process& process, int index, int room, OutArray<int> indices) {
  list(process, index, subcategories_of(index), room, indices);
}

void t_category_get_events(Process& process, int index, int room, OutArray<int> indices) {
  list(process, index, {}, room, indices);
}

}  // namespace call
}  // namespace weft::mpi
