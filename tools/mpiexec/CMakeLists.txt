find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)

# Debuggers need the types, and the symbols also where the program is stripped.
add_library(weft_mpir STATIC debugging/mpir_symbols.c)
target_include_directories(weft_mpir PRIVATE ..)
target_compile_options(weft_mpir PRIVATE -g -O0)
target_link_options(weft_mpir INTERFACE LINKER:--export-dynamic-symbol=MPIR_*)

add_library(
  weft_launcher STATIC binding.cpp gpus.cpp guardian.cpp job.cpp launch_template.cpp memory_binding.cpp
  merged_stream.cpp node.cpp output.cpp pattern.cpp plan.cpp pmi_connection.cpp pmi_listener.cpp rank_variables.cpp
  spawner.cpp supervisor.cpp survey.cpp topology.cpp
  command/flags.cpp command/help.cpp command/options.cpp command/output_values.cpp command/pinning_values.cpp
  command/placement_values.cpp command/program_file.cpp command/text_file.cpp command/values.cpp
  debugging/lookout.cpp debugging/mpir.cpp debugging/postmortem.cpp debugging/python_frames.cpp
  debugging/status_server.cpp
  hosts/allocation.cpp hosts/host_file.cpp hosts/job_map.cpp hosts/placement.cpp hosts/rank_file.cpp hosts/ranking.cpp
  tree/agent.cpp tree/branch.cpp tree/door.cpp tree/link.cpp tree/plan_coding.cpp tree/relay.cpp tree/roll_call.cpp
  tree/starter.cpp tree/subtree.cpp)
weft_compile_by_folder(weft_launcher)
target_precompile_headers(weft_launcher PRIVATE ${standard_headers} <fmt/core.h>)
target_link_libraries(weft_launcher PUBLIC weft_mpir weft_profile weft_status PkgConfig::hwloc)

add_executable(mpiexec main.cpp)
target_link_libraries(mpiexec PRIVATE weft_launcher)
add_dependencies(mpiexec weft_redirect)
install(TARGETS mpiexec DESTINATION bin)
weft_add_alias(bin mpirun mpiexec)
weft_add_alias(bin mpirun_rsh mpiexec)
