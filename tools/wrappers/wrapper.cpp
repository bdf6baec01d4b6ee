#include "wrappers/wrapper.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/settings.hpp"
#include "common/executable.hpp"
#include "common/paths.hpp"
#include "common/words.hpp"
#include "wrappers/fortran_flags.hpp"
#include "wrappers/fortran_modules.hpp"

namespace weft::tools {
namespace {

// Where the name of a language's compiler comes from, in order.
struct CompilerChoice {
  std::string_view flag;
  const settings::Setting& setting;
  const char* variables_of_other_mpis[3];
  const char* fallback;
};

constexpr CompilerChoice c_compiler{"-cc=", settings::c_compiler, {"MPICH_CC", "OMPI_CC", "I_MPI_CC"}, "cc"};
constexpr CompilerChoice cxx_compiler{"-cxx=", settings::cxx_compiler, {"MPICH_CXX", "OMPI_CXX", "I_MPI_CXX"}, "c++"};
constexpr CompilerChoice fortran_compiler{
    "-fc=", settings::fortran_compiler, {"MPICH_FC", "OMPI_FC", "I_MPI_FC"}, "gfortran"};

constexpr char help[] = R"(Usage: mpicc [FLAG...] FILE...

Compiles and links an MPI program. mpicxx and mpic++ do so for C++, and mpifort, mpif90 and mpif77 for Fortran.
mpicc_abi and mpicxx_abi use the standard ABI in place of MPICH's. Other flags go to the compiler, --version too.

  -cc=NAME, -cxx=NAME, -fc=NAME  The compiler (default: WEFT_CC, WEFT_CXX or WEFT_FC, or else cc, c++ or gfortran)
  -show, --showme                Prints the compiler's command line
  -compile-info, -link-info      Prints it without and with the flags for linking
  --showme:PART                  Prints Weft's flags to compile or link, or its command, incdirs, libdirs, libs or version
  --make-modules                 Makes the Fortran modules for another compiler
  --help
)";

// Counts wrappers that run wrappers, as CC=mpicc with MPICH_CC=$CC would do for ever.
constexpr char depth_variable[] = "_WEFT_WRAPPER_DEPTH";
constexpr int deepest_nesting = 8;

struct Request {
  std::string compiler;
  std::string query;  // Such as "show" or "showme:link". Empty to run the compiler.
  Words arguments;    // For the compiler.
};

Flags flags_for(Abi abi) {
  return {.include_folders{installation_prefix() + (abi == Abi::mpich ? "/include" : "/include/mpi_abi")},
          .library_folders{installation_prefix() + "/lib"},
          .libraries{abi == Abi::mpich ? "mpi" : "mpi_abi"}};
}

void add_fortran(Flags& flags, Language language, const FortranModules& modules) {
  // Old programs pass one procedure buffers of several types, which gfortran refuses since version 10.
  if (language == Language::fortran77 && modules.is_for_gfortran()) flags.options.push_back("-std=legacy");
  flags.libraries.insert(flags.libraries.begin(), "mpifort");
  if (!modules.exist()) return;
  flags.include_folders.insert(flags.include_folders.begin(), modules.folder());
  flags.library_folders.push_back(modules.folder());
  // Last, so that the special addresses, which it defines too, are libmpifort's.
  flags.libraries.push_back(modules.library());
}

const CompilerChoice& choice_for(Language language) {
  return language == Language::c ? c_compiler : language == Language::cxx ? cxx_compiler : fortran_compiler;
}

std::string compiler_from_environment(const CompilerChoice& choice) {
  if (std::string chosen = choice.setting.text(); !chosen.empty()) return chosen;
  for (const char* variable : choice.variables_of_other_mpis)
    if (const char* chosen = std::getenv(variable); chosen && *chosen) return chosen;
  return choice.fallback;
}

Request parse_request(const CompilerChoice& choice, const Words& arguments) {
  Request request{compiler_from_environment(choice)};
  for (const std::string& argument : arguments) {
    const std::string flag = argument.starts_with("--") ? argument.substr(1) : argument;
    if (flag.starts_with(choice.flag))
      request.compiler = flag.substr(choice.flag.size());
    else if (flag.starts_with("-showme:") ||
             is_one_of(flag, {"-show", "-showme", "-compile-info", "-compile_info", "-link-info", "-link_info",
                              "-show-compile-info", "-show-link-info"}))
      request.query = flag.substr(1);
    else
      request.arguments.push_back(argument);
  }
  return request;
}

// A compiler may come with words of its own, as in "ccache gcc", unless the whole is the name of a file.
Words compiler_command(const std::string& compiler) {
  Words command = access(compiler.c_str(), X_OK) == 0 ? Words{compiler} : split(compiler, ' ');
  if (command.empty()) stop(exit_status::usage, "the name of the compiler is empty");
  return command;
}

bool stops_before_linking(const Words& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i)
    if (is_one_of(arguments[i], {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"}) &&
        (i == 0 || arguments[i - 1] != "-Xlinker"))
      return true;
  return false;
}

// With a library on its command line, `cc -v` would try to link.
bool names_input(const Words& arguments) {
  return std::any_of(arguments.begin(), arguments.end(), [](const std::string& argument) {
    return !argument.starts_with('-') || argument == "-" || argument.starts_with("-l") || argument.starts_with("-Wl,");
  });
}

Words full_command(const Request& request, const Flags& flags, bool links) {
  Words command = compiler_command(request.compiler);
  for (const Words& part : {flags.compile(), request.arguments, links ? flags.link() : Words()})
    command.insert(command.end(), part.begin(), part.end());
  return command;
}

// Quotes for a shell. CMake's FindMPI understands only double quotes that start after the flag, as in -I"a b".
std::string as_shown(const std::string& word) {
  constexpr char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  const size_t flag_size = word.starts_with("-Wl,") ? 4 : word.starts_with("-I") || word.starts_with("-L") ? 2 : 0;
  std::string result = word.substr(0, flag_size) + '"';
  for (const char letter : word.substr(flag_size)) {
    if (std::string_view("\"\\$`").find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result + '"';
}

Words answer(const Request& request, const Flags& flags) {
  const std::string& query = request.query;
  if (is_one_of(query, {"show", "showme"}))
    return full_command(request, flags, !stops_before_linking(request.arguments));
  if (is_one_of(query, {"compile-info", "compile_info"})) return full_command(request, flags, false);
  if (is_one_of(query, {"link-info", "link_info"})) return full_command(request, flags, true);
  if (is_one_of(query, {"showme:compile", "show-compile-info"})) return flags.compile();
  if (is_one_of(query, {"showme:link", "show-link-info"})) return flags.link();
  if (query == "showme:command") return compiler_command(request.compiler);
  if (query == "showme:incdirs") return flags.include_folders;
  if (query == "showme:libdirs") return flags.library_folders;
  if (query == "showme:libs") return flags.libraries;
  if (query == "showme:version") return {"Weft", WEFT_VERSION};
  stop(exit_status::usage,
       "unknown query --{}; after --showme: comes compile, link, command, incdirs, libdirs, libs or version", query);
}

[[noreturn]] void compile(const Request& request, const Flags& flags) {
  Environment environment = Environment::inherited();
  const int depth = parse_integer(environment.get(depth_variable).value_or("")).value_or(0);
  if (depth >= deepest_nesting)
    stop(exit_status::usage, "the compiler \"{}\" is an MPI wrapper itself. Name a plain compiler", request.compiler);
  environment.set(depth_variable, std::to_string(depth + 1));
  const Words command =
      full_command(request, flags, names_input(request.arguments) && !stops_before_linking(request.arguments));
  become(find_executable(command[0], environment), command, environment);
}

int serve(const Request& request, const Flags& flags) {
  if (request.query.empty()) compile(request, flags);
  print_for_shell(answer(request, flags));
  return EXIT_SUCCESS;
}

}  // namespace

Words Flags::compile() const {
  Words words = options;
  for (const std::string& folder : include_folders) words.push_back("-I" + folder);
  return words;
}

Words Flags::link() const {
  Words words;
  for (const std::string& folder : library_folders) {
    if (folder.find(',') == std::string::npos)
      words.insert(words.end(), {"-L" + folder, "-Wl,-rpath," + folder});
    else
      words.insert(words.end(), {"-L" + folder, "-Xlinker", "-rpath", "-Xlinker", folder});
  }
  for (const std::string& library : libraries) words.push_back("-l" + library);
  return words;
}

void print_for_shell(Words words) {
  for (std::string& word : words) word = as_shown(word);
  print(join(words, " ") + "\n");
}

int run_cxx_wrapper(const Flags& flags, const Words& arguments) {
  return serve(parse_request(cxx_compiler, arguments), flags);
}

Words compiler_for(Language language) { return compiler_command(compiler_from_environment(choice_for(language))); }

int run_wrapper(Language language, Abi abi, const Words& arguments) {
  const bool is_fortran = language == Language::fortran || language == Language::fortran77;
  Request request = parse_request(choice_for(language), arguments);
  if (arguments == Words{"--help"}) return print(help), EXIT_SUCCESS;
  Flags flags = flags_for(abi);
  if (is_fortran) {
    check_fortran_flags(full_command(request, flags, false));
    const FortranModules modules(compiler_command(request.compiler));
    if (std::erase(request.arguments, "--make-modules") > 0) modules.make(request.arguments);
    add_fortran(flags, language, modules);
  }
  return serve(request, flags);
}

}  // namespace weft::tools
