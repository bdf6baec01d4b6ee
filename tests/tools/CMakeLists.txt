function(weft_add_tool_tests)
  foreach(name ${ARGN})
    add_test(NAME tools.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(tools.${name} PROPERTIES ENVIRONMENT TEST_TREE=${PROJECT_BINARY_DIR} TIMEOUT 180)
  endforeach()
endfunction()

weft_add_tool_tests(binding command_line job_ending pmi_server redirection scripts streams weft_command wrappers)
weft_add_tool_tests(allocations host_files job_scripts placement several_hosts)

add_executable(job_probe job_probe.c)
target_link_libraries(job_probe PRIVATE mpi)
add_library(broken_resolver MODULE broken_resolver.c)
weft_add_tool_tests(fortran_compilers installed_tree mpi_jobs upcxx)
weft_add_tool_tests(exhaustion manual_pages random_kills)

add_executable(fuzz_test fuzz_test.cpp)
target_link_libraries(fuzz_test PRIVATE weft_launcher weft GTest::gtest_main)
add_test(NAME tools.fuzz COMMAND fuzz_test)
