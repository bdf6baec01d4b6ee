# The simulator replaces malloc and switches stacks, which the sanitizers do not allow.
if(WEFT_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_library(simulator OBJECT simulator.cpp heap.cpp)
target_link_libraries(simulator PUBLIC weft mpi)
target_compile_options(simulator PUBLIC -O1)

foreach(program bounds memory)
  add_executable(scale_${program} ${program}.cpp)
  target_link_libraries(scale_${program} PRIVATE simulator)
endforeach()

set(job_sizes 64 512 4096)
set(node_sizes 8 16 32)
foreach(ranks per_node IN ZIP_LISTS job_sizes node_sizes)
  foreach(layout even uneven round-robin)
    add_test(NAME scale.${ranks}.${layout} COMMAND scale_bounds ${ranks} ${per_node} ${layout})
  endforeach()
endforeach()
add_test(NAME scale.memory COMMAND scale_memory 256 512)
