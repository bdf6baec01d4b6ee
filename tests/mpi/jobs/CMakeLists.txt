# Tests that need a process or a job to themselves.
foreach(job crowded_allreduces denied_kernel_copy fatal_error finalize_delivers flood idle_rank lifecycle profiling
        repeatable_sum)
  add_mpi_program(${job} ${job}.cpp support)
endforeach()
set(here ${CMAKE_CURRENT_SOURCE_DIR})

foreach(level RANGE 3)
  math(EXPR ranks "${level} + 1")
  add_mpi_runs(lifecycle RANKS ${ranks} ABI_RANKS ${ranks} ARGUMENTS ${ranks} ${level})
endforeach()
add_mpi_command(lifecycle.no_launcher $<TARGET_FILE:lifecycle_mpi> 1 0)
add_mpi_runs(finalize_delivers RANKS 2)
add_mpi_runs(finalize_delivers_without_kernel_copy PROGRAM finalize_delivers RANKS 2 UNDER env WEFT_KERNEL_COPY=off)
add_mpi_runs(profiling RANKS 2 ABI_RANKS 2)

add_mpi_program(initial_handler initial_handler.cpp support)
add_mpi_runs(initial_handler RANKS 2 ABI_RANKS 2 FLAGS -initial-errhandler mpi_errors_return)
add_mpi_program(tool_interface tool_interface.cpp support)
add_mpi_runs(tool_interface RANKS 1 2 ABI_RANKS 2)
add_mpi_runs(tool_interface_without_shm PROGRAM tool_interface RANKS 2 UNDER ${without_shm})

function(add_fatal_error mistake ranks message)
  add_mpi_runs(fatal_${mistake} PROGRAM fatal_error RANKS ${ranks} ABI_RANKS ${ranks} ARGUMENTS ${mistake}
               UNDER ${here}/fails_with.sh ${message})
endfunction()
add_fatal_error(bad_rank 3 "rank 2 on [^ ]+: MPI_Send.*4321")
add_fatal_error(truncation 2 "rank 1 on [^ ]+: MPI_Recv.*4096.*1024")
add_fatal_error(bad_tag_with_errors_abort 2 "rank 1 on [^ ]+: MPI_Send.*-77")
add_fatal_error(before_init 1 ".*MPI_Barrier.*MPI_Init")

add_mpi_runs(crowded_allreduces RANKS 8 UNDER ${here}/on_two_cores.sh)
set_tests_properties(mpi.crowded_allreduces.8 PROPERTIES TIMEOUT 60)
add_mpi_runs(idle_rank RANKS 3 UNDER env WEFT_SHM=on)
add_mpi_runs(flood RANKS 2 UNDER env WEFT_SHM=on ARGUMENTS 10000000 128)
# The provider has buffers of its own.
add_mpi_runs(flood_without_shm PROGRAM flood RANKS 2 UNDER ${without_shm} ARGUMENTS 500000 320)
add_mpi_runs(repeatable_sum RANKS 3 4 5 6 7 8 9 UNDER ${here}/same_twice.sh)

foreach(when before_init after_init mid_run)
  add_mpi_runs(kernel_copy_denied_${when} PROGRAM denied_kernel_copy RANKS 2 ARGUMENTS ${when} UNDER ${here}/quietly.sh)
endforeach()
add_mpi_runs(tiny_dev_shm PROGRAM collectives RANKS 3 ARGUMENTS --gtest_filter=*/Blocking
             UNDER ${here}/with_tiny_dev_shm.sh)

add_mpi_program(fresh_memory fresh_memory.cpp support)
find_program(WEFT_VALGRIND valgrind)
if(WEFT_VALGRIND AND NOT WEFT_SANITIZE)
  foreach(shm on off)
    add_mpi_command(valgrind.shm_${shm} env WEFT_SHM=${shm} FI_PROVIDER=tcp FI_TCP_IFACE=lo $<TARGET_FILE:mpiexec> -n 2
                    ${WEFT_VALGRIND} --quiet --leak-check=full --error-exitcode=1 $<TARGET_FILE:fresh_memory_mpi>)
  endforeach()
endif()

add_mpi_program(communicator_limits communicator_limits.cpp support)
add_mpi_runs(communicator_limits RANKS 2)
add_mpi_runs(communicator_limits_without_shm PROGRAM communicator_limits RANKS 2 UNDER ${without_shm})

add_mpi_program(many_windows many_windows.cpp support)
add_mpi_runs(many_windows RANKS 2)
add_mpi_runs(window_in_tiny_dev_shm PROGRAM many_windows RANKS 32 ARGUMENTS large UNDER ${here}/with_tiny_dev_shm.sh)

add_mpi_program(sessions sessions.cpp support)
foreach(order alone before_init after_finalize)
  add_mpi_runs(sessions_${order} PROGRAM sessions RANKS 1 3 ABI_RANKS 3 ARGUMENTS ${order})
endforeach()
add_mpi_runs(sessions_without_shm PROGRAM sessions RANKS 2 UNDER ${without_shm} ARGUMENTS after_finalize)
foreach(scene second_thread init_on_second_thread during_finalize one_rank)
  add_mpi_runs(sessions_${scene} PROGRAM sessions RANKS 2 3 ARGUMENTS ${scene})
  add_mpi_runs(sessions_${scene}_without_shm PROGRAM sessions RANKS 2 UNDER ${without_shm} ARGUMENTS ${scene})
endforeach()
foreach(scene fail fail_early)
  add_mpi_runs(sessions_${scene} PROGRAM sessions RANKS 1 3 ARGUMENTS ${scene}
               UNDER ${here}/fails_with.sh "rank 0 on [^ ]+: exited with status 3$")
endforeach()

add_mpi_program(buffered_sends buffered_sends.cpp support)
add_mpi_runs(buffered_sends RANKS 2 ARGUMENTS 200)
add_mpi_runs(buffered_sends_without_shm PROGRAM buffered_sends RANKS 2 UNDER ${without_shm} ARGUMENTS 200)

add_mpi_program(disconnected disconnected.cpp support)
foreach(how exit abort kill kill_merged)
  add_mpi_runs(child_fails_by_${how} PROGRAM disconnected RANKS 2 ARGUMENTS child_fails ${how})
endforeach()
add_mpi_runs(child_fails_without_shm PROGRAM disconnected RANKS 3 UNDER ${without_shm} ARGUMENTS child_fails kill)
add_mpi_runs(parent_fails_by_kill PROGRAM disconnected RANKS 1 ARGUMENTS parent_fails kill)
add_mpi_runs(parent_fails_by_abort PROGRAM disconnected RANKS 2 ARGUMENTS parent_fails abort)
set_tests_properties(mpi.parent_fails_by_kill.1 mpi.parent_fails_by_abort.2
                     PROPERTIES PASS_REGULAR_EXPRESSION "the children have finished")
add_mpi_runs(send_too_late PROGRAM disconnected RANKS 1 ARGUMENTS send_too_late)
add_mpi_runs(spawn_rounds PROGRAM disconnected RANKS 1 2 ARGUMENTS spawn_rounds 60)
add_mpi_runs(send_unreceived PROGRAM disconnected RANKS 1 ARGUMENTS send_unreceived)
add_mpi_runs(meet_again PROGRAM disconnected RANKS 1 ARGUMENTS meet_again 20)
add_mpi_runs(window_outlasts_communicators PROGRAM disconnected RANKS 2 ARGUMENTS outlast window)
add_mpi_runs(buffered_send_outlasts_communicators PROGRAM disconnected RANKS 2 ARGUMENTS outlast send)
add_mpi_runs(connect_rounds PROGRAM disconnected RANKS 2 ARGUMENTS connect_rounds 30)

add_mpi_program(spawned spawned.cpp support)
set_target_properties(spawned_mpi_abi PROPERTIES EXCLUDE_FROM_ALL OFF)
# Either can tell the parent first: the child's socket, or the end of its launcher.
add_mpi_command(spawned_crash ${here}/fails_with.sh
                "rank 0 .*(lost rank 0 of a connected job|a job that it spawned has failed with status 137)"
                $<TARGET_FILE:spawned_mpi> parent)

# This one loads MPI itself.
add_executable(signal_dispositions signal_dispositions.cpp)
target_link_libraries(signal_dispositions PRIVATE ${CMAKE_DL_LIBS})
foreach(abi IN LISTS abis)
  add_mpi_command(signal_dispositions.${abi} $<TARGET_FILE:mpiexec> -n 2 $<TARGET_FILE:signal_dispositions>
                  $<TARGET_FILE:${abi}>)
endforeach()
