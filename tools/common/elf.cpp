#include "common/elf.hpp"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/descriptor.hpp"

namespace weft::tools {
namespace {

// As many of the records as the file holds.
template <class Record>
std::vector<Record> read_records(const Descriptor& file, uint64_t offset, uint64_t count) {
  constexpr uint64_t most_plausible = 4096;
  std::vector<Record> records(std::min(count, most_plausible));
  const ssize_t bytes = pread(file.number(), records.data(), records.size() * sizeof(Record), offset);
  records.resize(std::max<ssize_t>(bytes, 0) / sizeof(Record));
  return records;
}

uint64_t file_offset(const std::vector<Elf64_Phdr>& segments, uint64_t address) {
  for (const Elf64_Phdr& segment : segments)
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
      return address - segment.p_vaddr + segment.p_offset;
  return 0;
}

}  // namespace

std::optional<Words> needed_libraries(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto header = read_records<Elf64_Ehdr>(file, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  if (header[0].e_ident[EI_CLASS] != ELFCLASS64) return Words();

  const auto segments = read_records<Elf64_Phdr>(file, header[0].e_phoff, header[0].e_phnum);
  std::vector<Elf64_Dyn> entries;
  for (const Elf64_Phdr& segment : segments)
    if (segment.p_type == PT_DYNAMIC)
      entries = read_records<Elf64_Dyn>(file, segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn));

  uint64_t strings = 0;
  for (const Elf64_Dyn& entry : entries)
    if (entry.d_tag == DT_STRTAB) strings = file_offset(segments, entry.d_un.d_ptr);

  Words names;
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag != DT_NEEDED) continue;
    const auto letters = read_records<char>(file, strings + entry.d_un.d_val, PATH_MAX);
    names.emplace_back(letters.begin(), std::find(letters.begin(), letters.end(), '\0'));
  }
  return names;
}

}  // namespace weft::tools
