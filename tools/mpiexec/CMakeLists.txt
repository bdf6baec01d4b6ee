find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)

add_executable(mpiexec binding.cpp binding_policy.cpp guardian.cpp job.cpp main.cpp merged_stream.cpp node.cpp
                       options.cpp output.cpp plan.cpp pmi_connection.cpp spawner.cpp supervisor.cpp topology.cpp)
target_link_libraries(mpiexec PRIVATE weft_tools PkgConfig::hwloc)
add_dependencies(mpiexec weft_redirect)
install(TARGETS mpiexec DESTINATION bin)
weft_add_alias(bin mpirun mpiexec)
