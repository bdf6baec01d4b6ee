if(NOT TARGET mpi)
  return()
endif()

add_executable(halo halo.c)
target_link_libraries(halo PRIVATE mpi m)
set_target_properties(halo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(WEFT_BUILD_TESTS)
  foreach(ranks 1 3 4)
    add_test(NAME examples.halo.${ranks} COMMAND $<TARGET_FILE:mpiexec> -n ${ranks} $<TARGET_FILE:halo>)
    set_tests_properties(examples.halo.${ranks} PROPERTIES TIMEOUT 60)
  endforeach()
endif()
