set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(halo halo.c)
target_link_libraries(halo PRIVATE mpi m)

foreach(example hash_table mpi_and_upcxx)
  add_executable(${example} ${example}.cpp)
  target_compile_definitions(${example} PRIVATE UPCXX_CODEMODE=1)
  target_link_libraries(${example} PRIVATE upcxx mpi)
endforeach()

if(WEFT_BUILD_TESTS)
  foreach(example halo hash_table mpi_and_upcxx)
    foreach(ranks 1 3 4)
      add_test(NAME examples.${example}.${ranks} COMMAND $<TARGET_FILE:mpiexec> -n ${ranks} $<TARGET_FILE:${example}>)
      set_tests_properties(examples.${example}.${ranks} PROPERTIES TIMEOUT 60)
    endforeach()
  endforeach()
endif()
