foreach(program scenes known_traffic)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE mpi Threads::Threads)
  target_compile_options(${program} PRIVATE -g)
endforeach()
add_executable(without_kernel_copy without_kernel_copy.cpp)
target_include_directories(without_kernel_copy PRIVATE ../mpi)

foreach(name deadlocks doctor profile status)
  add_test(NAME diagnosis.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(diagnosis.${name} PROPERTIES TIMEOUT 240 ENVIRONMENT
                       "TEST_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools")
endforeach()
