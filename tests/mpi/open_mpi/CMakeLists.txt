# These are compiled against Weft's own description of the ABI. test_installed.py holds that against an Open MPI.
add_executable(differences_openmpi differences_test.cpp)
target_link_libraries(differences_openmpi PRIVATE harness_openmpi openmpi_fortran)
target_precompile_headers(differences_openmpi REUSE_FROM harness_mpi)
foreach(ranks IN LISTS usual_ranks)
  add_mpi_command(open_mpi_differences.${ranks} $<TARGET_FILE:mpiexec> -n ${ranks} $<TARGET_FILE:differences_openmpi>)
endforeach()
add_mpi_command(open_mpi_differences_without_shm.2 ${without_shm} $<TARGET_FILE:mpiexec> -n 2
                $<TARGET_FILE:differences_openmpi>)

foreach(subject attributes topologies windows)
  set_target_properties(${subject}_openmpi PROPERTIES EXCLUDE_FROM_ALL OFF)
  add_mpi_command(${subject}.2.open_mpi $<TARGET_FILE:mpiexec> -n 2 $<TARGET_FILE:${subject}_openmpi> --thread-multiple)
endforeach()

add_mpi_command(open_mpi_installed ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_installed.py
                ${PROJECT_BINARY_DIR})
