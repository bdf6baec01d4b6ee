#include "wrappers/fortran_flags.hpp"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>

#include "common/paths.hpp"
#include "common/words.hpp"

namespace weft::tools {
namespace {

// What a flag can change. gfortran's promotions come on top of its defaults, and no flag cancels them.
enum class Kind { integer, promoted_integer, real, promoted_real, double_precision, promoted_double, pinned_double };

// The flags are those of gfortran and flang, then Intel, NVIDIA and NAG, Cray, IBM, Fujitsu and Oracle, as
// `spelling_of` gives them.
struct KindFlags {
  Kind kind;
  std::string_view changing, restoring;
};
constexpr KindFlags kind_flags[] = {
    {Kind::integer,
     "-fdefault-integer-8 -i8 -i2 -integer-size64 -integer-size16 -Mnoi4 -double -sinteger64 -sdefault64 "
     "-qintsize8 -qintsize2 -CcdII8 integer:64 integer:16",
     "-fno-default-integer-8 -i4 -integer-size32 -Mi4 -sinteger32 -sdefault32 -qintsize4 -CcdII4 integer:32"},
    {Kind::promoted_integer, "-finteger-4-integer-8 -CcI4I8", ""},
    {Kind::real,
     "-fdefault-real-8 -fdefault-real-10 -fdefault-real-16 -r8 -r16 -real-size64 -real-size128 -autodouble -Mr8 "
     "-sreal64 -qrealsize8 -qautodbldbl4 -qautodbldbl -CcdRR8 real:64",
     "-fno-default-real-8 -r4 -real-size32 -Mnor8 -sreal32 -sdefault32 -qrealsize4 -qautodblnone real:32"},
    {Kind::promoted_real, "-freal-4-real-8 -freal-4-real-10 -freal-4-real-16 -CcR4R8", ""},
    {Kind::double_precision,
     "-fdefault-real-8 -fdefault-real-10 -fdefault-real-16 -double-size128 -qrealsize8 -qautodbldbl8 -qautodbldbl "
     "double:128",
     "-fno-default-real-8 -double-size64 -qrealsize4 -qautodblnone double:64"},
    {Kind::promoted_double, "-freal-8-real-4 -freal-8-real-10 -freal-8-real-16", ""},
    {Kind::pinned_double, "-fdefault-double-8", "-fno-default-double-8"}};

// For each kind that is changed, the flag that did it last.
using Changes = std::map<Kind, std::string>;

// Without what follows `comment` in a line. A pipe is left unread, since that would leave the compiler nothing.
std::string text_of(const std::string& path, char comment) {
  std::string content;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return content;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) content += line.substr(0, line.find(comment)) + '\n';
  return content;
}

// Replaces each response file by its words. Any fault in one is the compiler's to report.
void expand(const Words& words, Words& expanded, Words& open_files) {
  for (const std::string& word : words) {
    const size_t prefix = word.starts_with('@') ? 1 : word.starts_with("-qoptfile=") ? word.find('=') + 1 : 0;
    if (prefix == 0) expanded.push_back(word);
    if (prefix == 0 || std::ranges::count(open_files, word) > 0) continue;
    const std::string content = text_of(word.substr(prefix), '\0');
    Words inner;
    try {
      inner = split_command(content);
    } catch (const Failure&) {
      for (const std::string& line : split(content, '\n'))
        std::ranges::copy(split(line, ' '), std::back_inserter(inner));
    }
    open_files.push_back(word);
    expand(inner, expanded, open_files);
    open_files.pop_back();
  }
}

// One spelling for "-integer-size 64", "-integer_size=64" and the like. GCC takes "--name" for "-fname".
std::string spelling_of(std::string flag) {
  if (flag.starts_with("--")) flag[1] = 'f';
  std::ranges::replace(flag, '_', '-');
  std::erase_if(flag, [](char letter) { return letter == ' ' || letter == '='; });
  return flag;
}

Changes changes_in(const Words& words) {
  Changes changes;
  for (size_t at = 0; at < words.size(); ++at) {
    if (!words[at].starts_with('-')) continue;
    const bool has_value = is_one_of(spelling_of(words[at]), {"-s", "-integer-size", "-real-size", "-double-size"});
    const std::string flag = has_value && at + 1 < words.size() ? words[at] + " " + words[at + 1] : words[at];
    const Words spellings =
        flag.starts_with("-xtypemap=") ? split(flag.substr(flag.find('=') + 1), ',') : Words{spelling_of(flag)};
    for (const std::string& spelling : spellings)
      for (const KindFlags& flags : kind_flags) {
        if (std::ranges::count(split(flags.changing, ' '), spelling) > 0) changes[flags.kind] = flag;
        if (std::ranges::count(split(flags.restoring, ' '), spelling) > 0) changes.erase(flags.kind);
      }
  }
  if (changes.contains(Kind::pinned_double)) changes.erase(Kind::double_precision);
  return changes;
}

const std::string* flag_for(const Changes& changes, Kind kind, Kind promoted) {
  const auto found = changes.find(changes.contains(promoted) ? promoted : kind);
  return found == changes.end() ? nullptr : &found->second;
}

bool is_fortran_source(const std::string& word) {
  return is_one_of(lower_case(std::filesystem::path(word).extension()),
                   {".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08"});
}

// In upper case. A comment of the fixed form counts too.
Words names_in(const std::string& source) {
  std::string content = text_of(source, '!');
  for (char& letter : content) {
    const auto code = static_cast<unsigned char>(letter);
    letter = std::isalnum(code) || letter == '_' ? static_cast<char>(std::toupper(code)) : ' ';
  }
  return split(content, ' ');
}

void warn_of(std::initializer_list<std::string_view> datatypes, const char* type, int size, const std::string* flag,
             const Words& words) {
  if (!flag) return;
  for (const std::string& source : words) {
    if (!is_fortran_source(source)) continue;
    const Words names = names_in(source);
    const auto name = std::ranges::find_first_of(names, datatypes);
    if (name == names.end()) continue;
    const std::string line = text(
        "weft: warning: {} changes the size of {}, but {}, which {} names, stays made of {}-byte reals. For data of "
        "the "
        "new size, use a type such as MPI_REAL8 or MPI_REAL16\n",
        *flag, type, *name, source, size);
    std::fputs(line.c_str(), stderr);
  }
}

// The library cannot call such procedures in Intel's way, since it cannot tell them from those that take arrays.
void warn_of_values_by_reference(const Words& words) {
  const auto is_intels = [](const std::string& word) { return is_one_of(base_name(word), {"ifx", "ifort"}); };
  const auto is_cure = [](const std::string& word) { return word.find("nostd_value") != std::string::npos; };
  if (std::ranges::none_of(words, is_intels) || std::ranges::any_of(words, is_cure)) return;
  for (const std::string& source : words) {
    if (!is_fortran_source(source)) continue;
    const Words names = names_in(source);
    const auto has = [&](const char* name) { return std::ranges::count(names, name) > 0; };
    const bool registers =
        has("MPI_OP_CREATE") || has("MPI_OP_CREATE_C") || has("MPI_REGISTER_DATAREP") || has("MPI_REGISTER_DATAREP_C");
    if (!registers || !has("MPI_F08") || !has("C_PTR") || !has("VALUE")) continue;
    const std::string line = text(
        "weft: warning: if {} gives MPI a procedure with TYPE(C_PTR), VALUE arguments, that will crash. With Intel's "
        "compilers, add -assume nostd_value\n",
        source);
    std::fputs(line.c_str(), stderr);
  }
}

}  // namespace

void check_fortran_flags(const Words& command) {
  Words words, open_files;
  expand(command, words, open_files);
  const Changes changes = changes_in(words);
  if (const std::string* flag = flag_for(changes, Kind::integer, Kind::promoted_integer))
    stop(exit_status::usage,
         "{} changes the default integer size, but MPI's procedures, MPI_INTEGER and MPI_LOGICAL have 4 bytes, so the "
         "program would get wrong results. Drop the flag, and use INTEGER(8) with MPI_INTEGER8 for 8-byte data",
         *flag);
  warn_of({"MPI_REAL", "MPI_2REAL", "MPI_COMPLEX"}, "REAL", 4, flag_for(changes, Kind::real, Kind::promoted_real),
          words);
  warn_of({"MPI_DOUBLE_PRECISION", "MPI_2DOUBLE_PRECISION", "MPI_DOUBLE_COMPLEX"}, "DOUBLE PRECISION", 8,
          flag_for(changes, Kind::double_precision, Kind::promoted_double), words);
  warn_of_values_by_reference(words);
}

}  // namespace weft::tools
