# The headers promise to need no more than this. The programs are in debug mode, and the examples in the other.
set(CMAKE_CXX_STANDARD 17)

add_library(pgas_plugin MODULE plugin.cpp)
target_link_libraries(pgas_plugin PRIVATE upcxx)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(pgas harness.cpp ${sources})
weft_compile_by_folder(pgas)
target_compile_definitions(pgas PRIVATE PLUGIN="$<TARGET_FILE:pgas_plugin>")
target_link_libraries(pgas PRIVATE upcxx GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(pgas pgas_plugin)

add_executable(pgas_jobs jobs.cpp)
target_link_libraries(pgas_jobs PRIVATE upcxx mpi Threads::Threads)

set(support ${PROJECT_SOURCE_DIR}/tests/mpi)
set(over_loopback env FI_PROVIDER=tcp FI_TCP_IFACE=lo)
set(without_shm ${over_loopback} WEFT_SHM=off)

# Adds pgas.NAME.RANKS. The options are those of add_mpi_runs.
function(add_pgas_runs name)
  cmake_parse_arguments(PARSE_ARGV 1 run "" "" "RANKS;UNDER;FLAGS;COMMAND")
  foreach(ranks IN LISTS run_RANKS)
    add_test(NAME pgas.${name}.${ranks} COMMAND ${run_UNDER} $<TARGET_FILE:mpiexec> ${run_FLAGS} -n ${ranks} ${run_COMMAND})
    set_tests_properties(pgas.${name}.${ranks} PROPERTIES TIMEOUT 180)
  endforeach()
endfunction()

set(pgas $<TARGET_FILE:pgas>)
add_pgas_runs(all RANKS 1 2 3 7 COMMAND ${pgas})
add_pgas_runs(without_shm RANKS 2 3 UNDER ${without_shm} COMMAND ${pgas})
add_pgas_runs(without_kernel_copy RANKS 2 UNDER env WEFT_KERNEL_COPY=off COMMAND ${pgas} --gtest_filter=Rpc.*)
# The last rank wraps round to the first host, and so is a local team of its own there.
add_pgas_runs(on_hosts RANKS 5 UNDER ${over_loopback} WEFT_REMOTE_SHELL=${support}/support/local_shell.sh
              FLAGS -hosts a:2,b:2 COMMAND ${pgas})

foreach(double cuda rocm5 rocm6)
  string(REGEX REPLACE "rocm." hip vendor ${double})
  set(on_gpu env TEST_GPU=${vendor} LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/mpi/gpu/doubles/${double})
  add_pgas_runs(${double} RANKS 1 3 UNDER ${on_gpu} COMMAND ${pgas} --gtest_filter=Kinds.*)
  add_pgas_runs(${double}_without_shm RANKS 3 UNDER ${on_gpu} ${without_shm} COMMAND ${pgas} --gtest_filter=Kinds.*)
endforeach()
add_pgas_runs(slow_gpu_exit RANKS 2 UNDER ${on_gpu} GPU_DOUBLE_FAULT=slow_exit COMMAND ${pgas} --gtest_filter=Kinds.*)

set(jobs $<TARGET_FILE:pgas_jobs>)
foreach(job mpi_first upcxx_first one_after_the_other floods_without_progress)
  add_pgas_runs(${job} RANKS 3 UNDER ${support}/jobs/quietly.sh COMMAND ${jobs} ${job})
  add_pgas_runs(${job}_without_shm RANKS 2 UNDER ${without_shm} COMMAND ${jobs} ${job})
endforeach()

add_pgas_runs(fails_afterwards RANKS 2 UNDER ${support}/jobs/fails_with.sh "rank 0 on [^ ]+: exited with status 3$"
              COMMAND ${jobs} fails_afterwards)
add_pgas_runs(before_init RANKS 1 UNDER ${support}/jobs/fails_with.sh ".*upcxx::allocate: .* is not initialised"
              COMMAND ${jobs} before_init)

function(add_misuse job message)
  add_pgas_runs(${job} RANKS 2 UNDER ${ARGN} ${support}/jobs/fails_with.sh "rank . on .*${message}" COMMAND ${jobs} ${job})
endfunction()
add_misuse(null_pointer "upcxx::rput: a pointer is null")
add_misuse(past_the_heap "upcxx::rget: an access lies outside the shared heap .* of rank 0" env WEFT_SHM=on)
add_misuse(past_a_far_heap "an access lies outside the shared heap .* of rank 0" ${without_shm})
add_misuse(far_pointer_as_local "not local: ask is_local first" ${without_shm})
add_misuse(private_pointer "to_global_ptr: the pointer is not into")
add_misuse(foreign_delete "upcxx::delete_: the memory is rank 0's")
add_misuse(double_delete "upcxx::delete_: .* was freed before")
add_misuse(wait_in_callback "inside a callback")
add_misuse(barrier_in_callback "upcxx::barrier: called inside a callback")
add_misuse(barrier_without_master "upcxx::barrier: .* without the master persona")
add_misuse(no_such_rank "upcxx::rpc: the rank is 2 but must be from 0 to 1")
add_misuse(promise_fulfilled_twice "fulfilled more often than")
add_misuse(failed_assertion "jobs.cpp:[0-9]+: .* does not hold: there are 2")

# For the linter, which needs the flags of every source.
add_library(pgas_latency OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/pgas_latency.cpp
            ${PROJECT_SOURCE_DIR}/bench/scaling_pgas.cpp)
target_link_libraries(pgas_latency PRIVATE upcxx mpi)
