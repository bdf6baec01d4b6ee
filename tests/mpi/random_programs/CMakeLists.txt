set(abis mpi)
set(sources program.cpp messages.cpp hard_messages.cpp parked_messages.cpp collectives.cpp memory.cpp processes.cpp)
add_mpi_program(random_programs "${sources}" harness)
weft_compile_by_folder(random_programs_mpi)

add_mpi_runs(random_programs ARGUMENTS --thread-multiple)
add_mpi_runs(random_programs_without_locking PROGRAM random_programs RANKS 2)
add_mpi_runs(random_programs_without_shm PROGRAM random_programs RANKS 2 3 UNDER ${without_shm}
             ARGUMENTS --thread-multiple)
add_mpi_runs(random_programs_on_hosts PROGRAM random_programs RANKS 6 UNDER ${on_three_hosts} FLAGS -hosts a:2,b:1,c:3)
