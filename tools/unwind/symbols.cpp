#include "unwind/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>

#include <cstring>

#include "common/words.hpp"

namespace weft::tools {
namespace {

// Without its parameters, its templates' arguments or its symbol's version.
std::string plain_name(const char* symbol) {
  std::string bare(symbol, std::strcspn(symbol, "@"));
  const std::unique_ptr<char, void (*)(void*)> full(
      bare.starts_with("_Z") ? abi::__cxa_demangle(bare.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
  if (!full) return bare;
  std::string name;
  int depth = 0;
  for (const char letter : std::string_view(full.get())) {
    const bool is_operator = depth == 0 && name.find("operator") != std::string::npos;
    if (is_operator && letter == '(' && !name.ends_with("operator")) break;
    if (!is_operator && (letter == '<' || letter == '('))
      ++depth;
    else if (depth > 0 && (letter == '>' || letter == ')'))
      --depth;
    else if (depth == 0)
      name += letter;
  }
  name = name.substr(0, std::min(name.find(" const"), name.find(" [clone")));
  // A template's name starts with the type that it returns, and an unnamed namespace has left its colons.
  name.erase(0, name.rfind(' ', name.find("operator")) + 1);
  for (size_t at; (at = name.find("::::")) != std::string::npos;) name.erase(at, 2);
  return name.erase(0, name.find_first_not_of(':'));
}

std::string function_of(Dwarf_Die& scope) {
  Dwarf_Attribute attribute;
  const char* linked = dwarf_formstring(dwarf_attr_integrate(&scope, DW_AT_linkage_name, &attribute));
  const char* name = linked && std::string_view(linked).starts_with("_Z") ? linked : dwarf_diename(&scope);
  return name ? plain_name(name) : "a function";
}

std::string line_in_words(const char* source, Dwarf_Word line) {
  return text("{}:{}", base_name(source ? source : "?"), line);
}

std::string line_that_inlined(Dwarf_Die& scope, Dwarf_Die& unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word source = 0, line = 0;
  Dwarf_Files* sources = nullptr;
  dwarf_formudata(dwarf_attr(&scope, DW_AT_call_file, &attribute), &source);
  dwarf_formudata(dwarf_attr(&scope, DW_AT_call_line, &attribute), &line);
  dwarf_getsrcfiles(&unit, &sources, nullptr);
  return line_in_words(dwarf_filesrc(sources, source, nullptr, nullptr), line);
}

// The functions that hold the address, from the outermost. Fortran's modules and procedures hold others without
// covering their addresses.
bool find_functions(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (is_function && dwarf_haspc(&child, address) == 1) {
      functions.push_back(child);
      find_functions(child, address, functions);
      return true;
    }
    if (dwarf_haschildren(&child) > 0 && find_functions(child, address, functions)) return true;
  }
  return false;
}

// libdw's own search needs a table that clang does not write.
Words frames_with_lines(Dwfl_Module* file, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = nullptr;
  do unit = dwfl_module_nextcu(file, unit, &bias);
  while (unit && dwarf_haspc(unit, address - bias) != 1);
  Dwarf_Line* line = unit ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  int number = 0;
  if (!line || dwarf_lineno(line, &number) != 0) return {};

  std::vector<Dwarf_Die> functions;
  find_functions(*unit, address - bias, functions);
  Words frames;
  std::string place = line_in_words(dwarf_linesrc(line, nullptr, nullptr), number);
  std::ranges::reverse(functions);
  for (Dwarf_Die& function : functions) {
    frames.push_back(printable(text("{} at {}", function_of(function), place)));
    place = line_that_inlined(function, *unit);
  }
  return frames;
}

std::string name_of(Dwfl_Module* file) {
  const char* path = dwfl_module_info(file, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  // The kernel's own library is named after the process.
  return !path ? "" : path[0] == '[' ? "the kernel's vDSO" : std::string(base_name(path));
}

}  // namespace

Dwarf_Addr address_of(std::string_view symbol, Dwfl_Module* file) {
  for (int index = 0, count = dwfl_module_getsymtab(file); index < count; ++index) {
    GElf_Sym entry;
    GElf_Addr address = 0;
    const char* name = dwfl_module_getsym_info(file, index, &entry, &address, nullptr, nullptr, nullptr);
    if (name && name == symbol && entry.st_shndx != SHN_UNDEF) return address;
  }
  return 0;
}

bool is_of(std::initializer_list<std::string_view> prefixes, Dwfl_Module* file) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name_of(file).starts_with(prefix); });
}

const Words& Symbols::frames_at(const Process& process, Dwarf_Addr address) {
  Dwfl_Module* file = process.file_at(address);
  Dwarf_Addr bias = 0;
  const char* path = dwfl_module_info(file, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (file) dwfl_module_getelf(file, &bias);
  Words& frames = known_[{path ? path : "", address - bias}];
  if (!frames.empty()) return frames;
  if (!file) return frames = {text("{:#x}, which is in no file", address)};
  // The C library's lines take long to unpack, and tell nothing.
  if (!is_libc(file) && std::chrono::steady_clock::now() < deadline_) frames = frames_with_lines(file, address);
  if (!frames.empty()) return frames;
  const char* symbol = dwfl_module_addrname(file, address);
  return frames = {printable(symbol ? text("{} in {}", plain_name(symbol), name_of(file))
                                    : text("{}+{:#x}", name_of(file), address - bias))};
}

}  // namespace weft::tools
