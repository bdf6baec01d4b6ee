// Splitting a communicator by the hardware or the process sets that its ranks share.
#include <algorithm>

#include "base/hardware.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/datatypes/datatype.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/info.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

constexpr char resource_key[] = "mpi_hw_resource_type";
constexpr int machine_level = 0;

std::string uri_of(int level) { return text("hwloc://{}", hardware::level_names[level]); }

// Jobs share no memory, even on one host, so each numbers its nodes from a random start.
int own_node(const Communicator& comm) {
  const transport::shm::Node& node = comm.runtime().engine.node();
  return static_cast<int>((node.job() + node.placement().own_node()) % (1 << 30));
}

// Ranks get the same color only for the same part of the same node.
Count color_of(const Communicator& comm, int level, int part) {
  return part < 0 ? undefined : Count{own_node(comm)} << 32 | level << 24 | part;
}

Count shared_memory_color(const Communicator& comm) { return color_of(comm, machine_level, 0); }

Count resource_color(const Communicator& comm, std::string_view name) {
  if (name == "mpi_shared_memory") return shared_memory_color(comm);
  const auto level = hardware::level_named(name);
  return level ? color_of(comm, *level, hardware::locate(hardware::allowed_cpus())[*level]) : undefined;
}

// These colors lie above those of the hardware.
Count process_set_color(const Communicator& comm, std::string_view name) {
  const Count world = Count{1} << 62 | static_cast<Count>(comm.runtime().engine.node().job() >> 3);
  return name == "mpi://WORLD" ? world : name == "mpi://SELF" ? world + 1 + comm.runtime().engine.self() : undefined;
}

Count guided_color(const Communicator& comm, SplitType type, const Info* info) {
  if (!info) return undefined;
  if (const auto resource = info->get(resource_key)) return resource_color(comm, *resource);
  const auto set = type == SplitType::resource_guided ? info->get("mpi_pset_name") : std::nullopt;
  return set ? process_set_color(comm, *set) : undefined;
}

// Open MPI's own types. A rank that is spread over several parts of the level is alone.
Count open_mpi_color(const Communicator& comm, SplitType type) {
  if (type == SplitType::cluster) return 0;
  if (type >= SplitType::board) return shared_memory_color(comm);
  constexpr std::array levels{"PU", "Core", "L1Cache", "L2Cache", "L3Cache", "Package", "NUMANode"};
  const Count color = resource_color(comm, levels[static_cast<int>(type) - static_cast<int>(SplitType::hwthread)]);
  return color != undefined ? color : process_set_color(comm, "mpi://SELF");
}

// The largest level at which the ranks that give a location are not all alike. Collective.
std::optional<int> dividing_level(Process& process, Communicator& comm, std::optional<hardware::Location> location) {
  if (location) (*location)[machine_level] = own_node(comm);
  // The least part at each level, and then the greatest, negated.
  std::array<int, 2 * hardware::level_count> least{}, others{};
  for (int level = 0; level < hardware::level_count; ++level) {
    least[level] = location ? (*location)[level] : INT_MAX;
    least[hardware::level_count + level] = location ? -(*location)[level] : INT_MAX;
  }
  // An intercommunicator's first round brings the other group's values, and its second brings back our own group's.
  for (int round = 0; round <= comm.is_inter(); ++round) {
    call::allreduce(process, least.data(), others.data(), std::ssize(least),
                    Handle<Datatype>(&process.predefined<Datatype>("MPI_INT")),
                    Handle<Op>(&process.predefined<Op>("MPI_MIN")), Handle<Communicator>(&comm), Form::blocking());
    std::ranges::transform(least, others, least.begin(), std::ranges::min);
  }
  for (int level = 0; level < hardware::level_count; ++level)
    if (least[level] < -least[hardware::level_count + level]) return level;
  return std::nullopt;
}

}  // namespace

namespace call {

void comm_split_type(Process& process, Handle<Communicator> comm, SplitType type, int key, Handle<Info> info,
                     Out<Handle<Communicator>> result) {
  Communicator& parent = *comm;
  Info* const hints = info.or_null();
  std::optional<hardware::Location> location;
  if (type == SplitType::hw_unguided) location = hardware::locate(hardware::allowed_cpus());
  // A rank that passes MPI_UNDEFINED cannot know whether the others need this, so all take part.
  const std::optional<int> level = dividing_level(process, parent, location);

  Count color = undefined;
  if (type == SplitType::shared) color = shared_memory_color(parent);
  if (type == SplitType::hw_guided || type == SplitType::resource_guided) color = guided_color(parent, type, hints);
  if (type >= SplitType::hwthread) color = open_mpi_color(parent, type);
  if (location && level) color = color_of(parent, *level, (*location)[*level]);

  const auto child = split(parent, color, key);
  if (child) child->add_hints(hints);
  if (child && hints && location && level) hints->set(resource_key, uri_of(*level));
  result.set(process.publish(child));
}

void get_hw_resource_info(Process& process, Out<Handle<Info>> result) {
  const hardware::Location location = hardware::locate(hardware::allowed_cpus());
  const auto info = std::make_shared<Info>();
  for (int level = 0; level < hardware::level_count; ++level)
    if (location[level] != hardware::absent)
      info->set(uri_of(level), location[level] == hardware::spread ? "false" : "true");
  result.set(process.publish(info));
}

}  // namespace call
}  // namespace weft::mpi
