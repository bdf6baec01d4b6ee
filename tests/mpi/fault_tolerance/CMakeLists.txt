add_mpi_program(failure_scenes scenes.cpp support)
add_mpi_program(survivors survivors.cpp support)
set(tolerant --with-ft ulfm)

# Revoking and agreeing need no flag.
add_mpi_runs(revocation PROGRAM failure_scenes ABI_RANKS 3 ARGUMENTS revocation)
add_mpi_runs(revocation_without_shm PROGRAM failure_scenes RANKS 3 UNDER ${without_shm} ARGUMENTS revocation)
foreach(scene messages collectives windows files replacement)
  add_mpi_runs(failure_in_${scene} PROGRAM failure_scenes RANKS 2 5 FLAGS ${tolerant} ARGUMENTS ${scene})
  add_mpi_runs(failure_in_${scene}_without_shm PROGRAM failure_scenes RANKS 3 UNDER ${without_shm} FLAGS ${tolerant}
               ARGUMENTS ${scene})
endforeach()
add_mpi_runs(failed_window_memory PROGRAM failure_scenes RANKS 2 4 FLAGS ${tolerant} ARGUMENTS window_memory)

set(kills ${CMAKE_CURRENT_SOURCE_DIR}/kill_in_jobs.sh)
add_mpi_runs(survivors RANKS 3 7 UNDER ${kills} FLAGS ${tolerant})
add_mpi_runs(survivors_without_shm PROGRAM survivors RANKS 4 UNDER ${without_shm} ${kills} FLAGS ${tolerant})
add_mpi_runs(survivors_on_hosts PROGRAM survivors RANKS 5 UNDER ${on_three_hosts} ${kills}
             FLAGS ${tolerant} -hosts a:2,b:1,c:2 ARGUMENTS hosts)
