// What a program can ask about the library and the machine, and MPI_Alloc_mem.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/host.hpp"
#include "mpi/calls.hpp"
#include "mpi/info.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi::call {
namespace {

// Smaller messages are copied.
constexpr Count least_registered_block = 8192;

// What one page of page-table entries maps.
std::size_t huge_page_size() {
  const std::size_t page = getpagesize();
  return page * (page / sizeof(void*));
}

}  // namespace

void get_version(Process&, Out<int> version, Out<int> subversion, const Abi& abi) {
  version.set(abi.mpi_version[0]);
  subversion.set(abi.mpi_version[1]);
}

void get_library_version(Process&, Text version, Out<int> length, const Abi& abi) {
  length.set(version.set(abi.library_version));
}

void get_processor_name(Process&, Text name, Out<int> length) { length.set(name.set(host_name())); }

void abi_get_version(Process&, Out<int> major, Out<int> minor, const Abi& abi) {
  major.set(abi.version[0]);
  minor.set(abi.version[1]);
}

void abi_get_info(Process& process, Out<Handle<Info>> info) {
  const Info::Entries sizes{
      {"mpi_aint_size", std::to_string(sizeof(void*))}, {"mpi_count_size", "8"}, {"mpi_offset_size", "8"}};
  info.set(process.publish(std::make_shared<Info>(sizes)));
}

// The kernel pins every page that it copies between processes, so messages are faster on huge pages.
void alloc_mem(Process& process, Count size, Handle<Info> info, Out<void*> base) {
  require_not_negative(size, "size");
  const std::size_t huge_page = huge_page_size(), huge_bytes = size - size % huge_page;
  const std::size_t alignment = std::max(wanted_alignment(info.or_null()), huge_bytes > 0 ? huge_page : 0);
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, size) != 0) fail(ErrorClass::no_mem, "cannot allocate {} bytes", size);
  if (huge_bytes > 0) madvise(memory, huge_bytes, MADV_HUGEPAGE);  // refused only at a cost in speed
  if (size >= least_registered_block && process.phase() == Process::Phase::running)
    process.runtime().engine.transports().add_stable_memory({static_cast<std::byte*>(memory), size});
  base.set(memory);
}

void free_mem(Process& process, void* base) {
  if (process.phase() == Process::Phase::running)
    process.runtime().engine.transports().remove_stable_memory(static_cast<std::byte*>(base));
  std::free(base);
}

}  // namespace weft::mpi::call
