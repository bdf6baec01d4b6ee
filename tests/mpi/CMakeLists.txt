# Each program is NAME_mpi for the MPICH ABI and, if a test runs them, NAME_mpi_abi and NAME_openmpi for the others.
set(abis mpi mpi_abi openmpi)
set(usual_ranks 1 2 3 7)
# The libraries and the programs share a precompiled header, and so must have the same flags.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)

# The same source need not be linted twice.
function(lint_only_mpich_abi target abi)
  if(NOT abi STREQUAL mpi)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

foreach(abi IN LISTS abis)
  add_library(support_${abi} STATIC support/world.cpp support/gpu.cpp support/type_map.cpp support/random_type.cpp)
  target_include_directories(support_${abi} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(support_${abi} PUBLIC ${abi} Threads::Threads ${CMAKE_DL_LIBS})
  # This code fills and compares every buffer, and would otherwise take longer than the messages.
  target_compile_options(support_${abi} PRIVATE -O2)
  lint_only_mpich_abi(support_${abi} ${abi})

  add_library(harness_${abi} STATIC support/harness.cpp)
  target_link_libraries(harness_${abi} PUBLIC support_${abi} GTest::gtest)
  lint_only_mpich_abi(harness_${abi} ${abi})
endforeach()
target_precompile_headers(harness_mpi PRIVATE ${standard_headers} <gtest/gtest.h>)

function(add_mpi_program name source library)
  foreach(abi IN LISTS abis)
    add_executable(${name}_${abi} ${source})
    target_link_libraries(${name}_${abi} PRIVATE ${library}_${abi})
    if(library STREQUAL harness)
      target_precompile_headers(${name}_${abi} REUSE_FROM harness_mpi)
    endif()
    lint_only_mpich_abi(${name}_${abi} ${abi})
    set_target_properties(${name}_${abi} PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<STREQUAL:${abi},mpi>>)
  endforeach()
endfunction()

function(add_mpi_command name)
  add_test(NAME mpi.${name} COMMAND ${ARGN})
  set_tests_properties(mpi.${name} PROPERTIES TIMEOUT 180 SKIP_RETURN_CODE 77)
endfunction()

# Adds the tests mpi.NAME.RANKS, and mpi.NAME.RANKS.abi for the standard ABI.
#   PROGRAM    defaults to NAME
#   RANKS      defaults to the usual counts
#   ABI_RANKS  the counts for the standard ABI, if any
#   UNDER      a command that is given the whole launch line
#   FLAGS      for mpiexec
function(add_mpi_runs name)
  cmake_parse_arguments(PARSE_ARGV 1 run "" PROGRAM "RANKS;ABI_RANKS;UNDER;FLAGS;ARGUMENTS")
  if(NOT run_PROGRAM)
    set(run_PROGRAM ${name})
  endif()
  if(NOT run_RANKS)
    set(run_RANKS ${usual_ranks})
  endif()
  foreach(ranks IN LISTS run_RANKS)
    set(launch ${run_UNDER} $<TARGET_FILE:mpiexec> ${run_FLAGS} -n ${ranks})
    add_mpi_command(${name}.${ranks} ${launch} $<TARGET_FILE:${run_PROGRAM}_mpi> ${run_ARGUMENTS})
    if(ranks IN_LIST run_ABI_RANKS)
      set_target_properties(${run_PROGRAM}_mpi_abi PROPERTIES EXCLUDE_FROM_ALL OFF)
      add_mpi_command(${name}.${ranks}.abi ${launch} $<TARGET_FILE:${run_PROGRAM}_mpi_abi> ${run_ARGUMENTS})
    endif()
  endforeach()
endfunction()

foreach(subject attributes collectives communicators datatypes environment invalid_arguments limits
        overlapping_collectives point_to_point random_datatypes reduction_order reductions requests threads topologies)
  add_mpi_program(${subject} ${subject}_test.cpp harness)
endforeach()

foreach(subject attributes collectives communicators datatypes environment invalid_arguments overlapping_collectives
        point_to_point random_datatypes reductions requests topologies)
  add_mpi_runs(${subject} ABI_RANKS 3)
endforeach()
add_mpi_runs(threads ABI_RANKS 2 ARGUMENTS --thread-multiple)
add_mpi_runs(limits RANKS 2)
set_tests_properties(mpi.limits.2 PROPERTIES RESOURCE_LOCK gigabytes)
add_mpi_program(datatype_corners datatype_corners_test.cpp harness)
add_mpi_runs(datatype_corners RANKS 3 ABI_RANKS 3)
add_mpi_runs(non_commutative PROGRAM reduction_order RANKS 1 2 3 5 8 ABI_RANKS 3
             ARGUMENTS --gtest_filter=NonCommutative.*)
add_mpi_runs(wide_team PROGRAM reduction_order RANKS 67 UNDER env WEFT_SHM=on
             ARGUMENTS --gtest_filter=*FewElements*:*WideTeam*)
add_mpi_runs(wide_scans PROGRAM reduction_order RANKS 17 ARGUMENTS --gtest_filter=*Scans/InPlace)
add_mpi_runs(wide_barrier PROGRAM collectives RANKS 19 ARGUMENTS --gtest_filter=*Barrier*)
add_mpi_runs(in_place_ireduce PROGRAM reduction_order RANKS 1 2 3 4 5 ARGUMENTS --gtest_filter=InPlaceIreduce.*)

foreach(subject collectives point_to_point random_datatypes requests)
  add_mpi_runs(${subject}_without_kernel_copy PROGRAM ${subject} RANKS 3 UNDER env WEFT_KERNEL_COPY=off)
endforeach()
foreach(subject point_to_point requests)
  add_mpi_runs(${subject}_with_locking PROGRAM ${subject} RANKS 2 ARGUMENTS --thread-multiple)
endforeach()

# The same programs through libfabric: on one node with shared memory off, and on pretended hosts with uneven shares.
set(over_loopback env FI_PROVIDER=tcp FI_TCP_IFACE=lo)
set(without_shm ${over_loopback} WEFT_SHM=off)
set(on_three_hosts ${over_loopback} WEFT_REMOTE_SHELL=${CMAKE_CURRENT_SOURCE_DIR}/support/local_shell.sh)
foreach(subject collectives communicators overlapping_collectives point_to_point random_datatypes reduction_order
        requests threads topologies)
  set(arguments)
  if(subject STREQUAL threads)
    set(arguments --thread-multiple)
  endif()
  add_mpi_runs(${subject}_without_shm PROGRAM ${subject} RANKS 2 3 UNDER ${without_shm} ARGUMENTS ${arguments})
  add_mpi_runs(${subject}_on_hosts PROGRAM ${subject} RANKS 7 UNDER ${on_three_hosts} FLAGS -hosts a:2,b:1,c:3
               ARGUMENTS ${arguments})
endforeach()

foreach(subject random_datatypes reduction_order)
  add_mpi_runs(${subject}_without_shm PROGRAM ${subject} RANKS 7 UNDER ${without_shm})
endforeach()
# With no rank wrapped round, each host has a run of ranks, and even a non-commutative operation goes host by host.
add_mpi_runs(reduction_order_on_hosts PROGRAM reduction_order RANKS 6 UNDER ${on_three_hosts} FLAGS -hosts a:2,b:1,c:3)

# Few ranks would never choose some of the algorithms.
set(trees bcast=two_trees,gather=binomial,scatter=binomial,allgather=bruck,alltoall=bruck,reduce=two_trees)
string(APPEND trees ,allreduce=recursive_halving,reduce_scatter=recursive_halving,scan=chain)
set(rings bcast=scatter_allgather,gather=by_node,scatter=by_node,allgather=ring,alltoall=by_node)
string(APPEND rings ,allreduce=rabenseifner,reduce_scatter=pairwise)
foreach(choice trees rings)
  foreach(subject collectives reduction_order)
    add_mpi_runs(${subject}_in_${choice} PROGRAM ${subject} RANKS 7 UNDER ${on_three_hosts} WEFT_ALGORITHMS=${${choice}}
                 FLAGS -hosts a:2,b:1,c:2,d:1,e:1 ARGUMENTS --gtest_filter=-Disagreement.*:*Nonblocking*:*Persistent*)
  endforeach()
endforeach()

add_mpi_program(generalised generalised_test.cpp harness)
add_mpi_runs(generalised RANKS 1 2 ABI_RANKS 1 ARGUMENTS --thread-multiple)
add_mpi_runs(generalised_without_shm PROGRAM generalised RANKS 2 UNDER ${without_shm} ARGUMENTS --thread-multiple)

add_mpi_program(partitioned partitioned_test.cpp harness)
add_mpi_runs(partitioned ABI_RANKS 2 ARGUMENTS --thread-multiple)
add_mpi_runs(partitioned_without_shm PROGRAM partitioned RANKS 2 3 UNDER ${without_shm} ARGUMENTS --thread-multiple)
add_mpi_runs(partitioned_without_locking PROGRAM partitioned RANKS 2 UNDER env WEFT_KERNEL_COPY=off
             ARGUMENTS --gtest_filter=-*Threads*)

add_mpi_program(progress progress_test.cpp harness)
add_mpi_runs(progress RANKS 1 2 3 5 UNDER env --unset=FI_PROVIDER WEFT_SHM=on)
add_mpi_runs(progress_with_locking PROGRAM progress RANKS 2 UNDER env --unset=FI_PROVIDER WEFT_SHM=on WEFT_KERNEL_COPY=off
             ARGUMENTS --thread-multiple)
add_mpi_runs(progress_without_shm PROGRAM progress RANKS 2 3 UNDER ${without_shm})
add_mpi_runs(progress_on_hosts PROGRAM progress RANKS 4 UNDER ${on_three_hosts} FLAGS -hosts a:2,b:1,c:1)

add_mpi_program(resources resources_test.cpp harness)
set(resource_flags --bind-to none -memory-alloc-kinds system,mpi:win_allocate:alloc_mem,abacus,mpi:abacus)
add_mpi_runs(resources ABI_RANKS 3 FLAGS ${resource_flags})
add_mpi_runs(resources_on_hosts PROGRAM resources RANKS 7 UNDER ${on_three_hosts}
             FLAGS -hosts a:2,b:1,c:3 ${resource_flags})

add_mpi_program(windows windows_test.cpp harness)
add_mpi_runs(windows ABI_RANKS 3 ARGUMENTS --thread-multiple)
add_mpi_runs(windows_without_locking PROGRAM windows RANKS 3 UNDER env WEFT_KERNEL_COPY=off
             ARGUMENTS --gtest_filter=-*Threads*)
add_mpi_runs(windows_without_shm PROGRAM windows RANKS 2 3 UNDER ${without_shm} ARGUMENTS --thread-multiple)
add_mpi_runs(windows_on_hosts PROGRAM windows RANKS 4 UNDER ${on_three_hosts} FLAGS -hosts a:2,b:1,c:1
             ARGUMENTS --thread-multiple)

add_mpi_program(processes processes_test.cpp harness)
add_mpi_runs(processes RANKS 1 2 3 ABI_RANKS 2)
add_mpi_runs(processes_without_shm PROGRAM processes RANKS 2 UNDER ${without_shm})
add_mpi_command(processes.no_launcher $<TARGET_FILE:processes_mpi>)

# Without its caches of freed chunks, and its heaps and stacks for threads that have ended, glibc keeps nothing extra.
string(JOIN : tunables glibc.malloc.tcache_count=0 glibc.malloc.mmap_threshold=16777216 glibc.malloc.arena_max=1
       glibc.pthread.stack_cache_size=0)
set(exact_heap env GLIBC_TUNABLES=${tunables})
add_mpi_program(leaks leaks_test.cpp harness)
add_mpi_runs(leaks RANKS 1 3 UNDER ${exact_heap})
add_mpi_runs(leaks_with_locking PROGRAM leaks RANKS 2 UNDER ${exact_heap} ARGUMENTS --thread-multiple)
add_mpi_runs(leaks_without_shm PROGRAM leaks RANKS 2 UNDER ${exact_heap} ${without_shm})

add_subdirectory(fault_tolerance)
add_subdirectory(files)
add_subdirectory(fortran)
add_subdirectory(gpu)
add_subdirectory(jobs)
add_subdirectory(open_mpi)
add_subdirectory(random_programs)
