add_executable(mishaps mishaps.c)
add_executable(uncaught uncaught.cpp)
foreach(program mishaps uncaught)
  target_link_libraries(${program} PRIVATE mpi Threads::Threads)
  target_compile_options(${program} PRIVATE -g -O1)
endforeach()

foreach(name crashes debuggers running_jobs)
  add_test(NAME debugging.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(debugging.${name} PROPERTIES TIMEOUT 240 ENVIRONMENT
                       "TEST_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=../tools:../diagnosis")
endforeach()
