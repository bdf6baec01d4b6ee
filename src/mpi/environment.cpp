// What a program can ask about the library and the machine.
#include <bit>
#include <cstdlib>

#include "base/host.hpp"
#include "mpi/calls.hpp"
#include "mpi/info.hpp"

namespace weft::mpi::call {

void get_version(Process&, Out<int> version, Out<int> subversion) {
  version.set(5);
  subversion.set(0);
}

void get_library_version(Process&, Text version, Out<int> length) { length.set(version.set("Weft " WEFT_VERSION)); }
void get_processor_name(Process&, Text name, Out<int> length) { length.set(name.set(host_name())); }

void abi_get_version(Process&, Out<int> major, Out<int> minor, const Abi& abi) {
  major.set(abi.version);
  minor.set(abi.subversion);
}

void abi_get_info(Process& process, Out<Handle<Info>> info) {
  const Info::Entries sizes{
      {"mpi_aint_size", std::to_string(sizeof(void*))}, {"mpi_count_size", "8"}, {"mpi_offset_size", "8"}};
  info.set(process.publish(std::make_shared<Info>(sizes)));
}

void alloc_mem(Process&, Count size, Handle<Info> info, Out<void*> base) {
  require_not_negative(size, "size");
  std::size_t alignment = 64;
  if (const auto wanted = info.is_null() ? std::nullopt : info->get("mpi_minimum_memory_alignment"))
    alignment = std::max<std::size_t>(alignment, std::strtoul(wanted->c_str(), nullptr, 10));
  if (!std::has_single_bit(alignment))
    fail(ErrorClass::info_value, "mpi_minimum_memory_alignment is {} but must be a power of two", alignment);
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, size) != 0) fail(ErrorClass::no_mem, "cannot allocate {} bytes", size);
  base.set(memory);
}

void free_mem(Process&, void* base) { std::free(base); }

// Weft starts no process by spawning, so none has a parent.
void comm_get_parent(Process&, Out<Handle<Communicator>> parent) { parent.set({}); }

}  // namespace weft::mpi::call
