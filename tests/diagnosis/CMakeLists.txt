foreach(program scenes known_causes known_traffic)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE mpi Threads::Threads)
  target_compile_options(${program} PRIVATE -g)
endforeach()
# Its own functions slow down files and sockets.
set_target_properties(known_causes PROPERTIES ENABLE_EXPORTS ON)
target_compile_options(known_causes PRIVATE -O0)

add_executable(known_rpcs known_rpcs.cpp)
target_link_libraries(known_rpcs PRIVATE upcxx)
target_compile_options(known_rpcs PRIVATE -g -O0)

if(WEFT_GFORTRAN)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/known_sites)
  add_custom_command(OUTPUT ${program} DEPENDS known_sites.f90 VERBATIM
                     COMMAND mpifort -fc=${WEFT_GFORTRAN} -g ${sanitizer_flag}
                             ${CMAKE_CURRENT_SOURCE_DIR}/known_sites.f90 -o ${program})
  add_custom_target(fortran_known_sites ALL DEPENDS ${program})
  add_dependencies(fortran_known_sites mpifort_library fortran_modules)
endif()

add_executable(profile_so_far profile_so_far.cpp)
target_link_libraries(profile_so_far PRIVATE weft_profile)
add_executable(findings_test findings_test.cpp)
target_link_libraries(findings_test PRIVATE weft_profile GTest::gtest_main)
add_test(NAME diagnosis.findings COMMAND findings_test)

add_executable(without_kernel_copy without_kernel_copy.cpp)
target_include_directories(without_kernel_copy PRIVATE ../mpi)

foreach(name causes deadlocks doctor profile status)
  add_test(NAME diagnosis.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(diagnosis.${name} PROPERTIES TIMEOUT 240 ENVIRONMENT
                       "TEST_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools")
endforeach()
