set(sources files_test.cpp access_test.cpp random_views_test.cpp file_systems_test.cpp nfs_test.cpp
    file_system_double.cpp nfs_client_double.cpp)
add_mpi_program(files "${sources}" harness)
foreach(abi IN LISTS abis)
  set_target_properties(files_${abi} PROPERTIES ENABLE_EXPORTS ON)
endforeach()

set(small --gtest_filter=-LargeFiles.*)
add_mpi_runs(files ABI_RANKS 3 ARGUMENTS ${small})
add_mpi_runs(files_with_locking PROGRAM files RANKS 2 ARGUMENTS --thread-multiple ${small})
add_mpi_runs(files_without_shm PROGRAM files RANKS 2 3 UNDER ${without_shm} ARGUMENTS ${small})
add_mpi_runs(files_on_hosts PROGRAM files RANKS 7 UNDER ${on_three_hosts} FLAGS -hosts a:2,b:1,c:3 ARGUMENTS ${small})
add_mpi_runs(large_files PROGRAM files RANKS 1 ARGUMENTS --gtest_filter=LargeFiles.*)
set_tests_properties(mpi.large_files.1 PROPERTIES RESOURCE_LOCK gigabytes)
