# Each double lies alone in a folder, under its vendor's name, and a test puts that folder on the loader's path.
set(doubles ${CMAKE_CURRENT_BINARY_DIR}/doubles)
add_library(gpu_machine OBJECT double/machine.cpp)
set_target_properties(gpu_machine PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(hip_kernels OBJECT double/hip_kernels.cpp)
set_target_properties(hip_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(hip_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(hip_kernels PRIVATE -O2 -ffp-contract=off)

function(add_gpu_double folder name version)
  add_library(double_${folder} SHARED ${ARGN})
  set_target_properties(double_${folder} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY ${doubles}/${folder})
endfunction()

add_gpu_double(cuda cuda 1 double/cuda.cpp double/ptx.cpp $<TARGET_OBJECTS:gpu_machine>)
set_source_files_properties(double/ptx.cpp PROPERTIES COMPILE_OPTIONS -O2)
foreach(major 5 6 7)
  add_gpu_double(rocm${major} amdhip64 ${major} double/hip.cpp $<TARGET_OBJECTS:gpu_machine>
                 $<TARGET_OBJECTS:hip_kernels>)
  target_compile_definitions(double_rocm${major} PRIVATE ROCM_MAJOR=${major})
endforeach()
set_target_properties(double_rocm5 double_rocm6 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_gpu_double(incomplete_cuda cuda 1 double/incomplete.c)
add_gpu_double(incomplete_rocm amdhip64 6 double/incomplete.c)

add_mpi_program(gpu "gpu_test.cpp;streams_test.cpp" harness)
add_mpi_program(host_only host_only.cpp support)
add_executable(gpu_bench ${PROJECT_SOURCE_DIR}/bench/gpu.cpp)
target_link_libraries(gpu_bench PRIVATE support_mpi)

set(on_cuda env TEST_GPU=cuda LD_LIBRARY_PATH=${doubles}/cuda)
foreach(major 5 6 7)
  set(on_rocm${major} env TEST_GPU=hip LD_LIBRARY_PATH=${doubles}/rocm${major})
endforeach()

function(add_gpu_runs name ranks)
  add_mpi_runs(gpu_${name} PROGRAM gpu RANKS ${ranks} UNDER ${ARGN} ARGUMENTS --thread-multiple)
endfunction()
add_gpu_runs(cuda "1;2;3" ${on_cuda})
add_gpu_runs(cuda_without_shm 2 ${on_cuda} ${without_shm})
# The shim refuses packets now and then, as a real card does.
add_gpu_runs(cuda_on_a_full_network 2 ${on_cuda} ${without_shm} WEFT_LIBFABRIC=$<TARGET_FILE:fabric_shim>
             SHIM_CARDS=cxi FI_PROVIDER=cxi)
add_gpu_runs(rocm5 3 ${on_rocm5})
add_gpu_runs(rocm6 2 ${on_rocm6} ${without_shm})
# Here the library is loaded before MPI_Init, and elsewhere after.
add_gpu_runs(rocm7 2 ${on_rocm7} LD_PRELOAD=$<TARGET_FILE:double_rocm7>)
foreach(fault no_ipc no_compiler)
  add_gpu_runs(${fault} 2 ${on_cuda} GPU_DOUBLE_FAULT=${fault})
endforeach()
add_gpu_runs(no_hiprtc 2 ${on_rocm6} GPU_DOUBLE_FAULT=no_compiler)

# TEST_WAY is how the bytes must travel. The library is loaded at the start, since there is no device to show a GPU.
function(add_card_runs double card way)
  string(REGEX MATCH "^[a-z]+" provider "${card}")
  string(REPLACE ";" "$<SEMICOLON>" card "${card}")
  set(name ${double}_through_${provider}_${way})
  set(under ${on_${double}} LD_PRELOAD=$<TARGET_FILE:double_${double}> ${without_shm} FI_PROVIDER=${provider}
      WEFT_LIBFABRIC=$<TARGET_FILE:fabric_shim> SHIM_CARDS=${card} TEST_WAY=${way})
  add_mpi_runs(gpu_${name} PROGRAM gpu RANKS 2 UNDER ${under}
               ARGUMENTS --gtest_filter=*AllKinds*:*Card*:*Freed*:*DefaultStream*:*Reset*:*Windows*)
  add_mpi_runs(random_datatypes_on_${name} PROGRAM random_datatypes RANKS 2 UNDER ${under} TEST_SEEDS=6)
endfunction()
foreach(double cuda rocm6)
  add_card_runs(${double} cxi direct)
  add_card_runs(${double} "verbs;ofi_rxm" direct)
  add_card_runs(${double} efa direct)
endforeach()
add_card_runs(cuda "verbs;ofi_rxm:no_hmem" staged)
add_card_runs(rocm7 cxi:refusing_gpus staged)
add_mpi_runs(gpu_fault PROGRAM gpu RANKS 1 ARGUMENTS --gtest_also_run_disabled_tests --gtest_filter=*AfterAFault UNDER
             ${on_rocm7} ${CMAKE_CURRENT_SOURCE_DIR}/../jobs/fails_with.sh ".*HIP returned hipErrorIllegalAddress")
add_mpi_runs(gpu_no_buffer_ids PROGRAM gpu RANKS 2 UNDER ${on_rocm5} GPU_DOUBLE_FAULT=no_buffer_ids
             ARGUMENTS --gtest_filter=*FreedMemory*)

foreach(double cuda rocm5 rocm6)
  set(few ${on_${double}} TEST_SEEDS=12)
  add_mpi_runs(random_datatypes_on_${double} PROGRAM random_datatypes RANKS 3 UNDER ${few})
  add_mpi_runs(random_datatypes_on_${double}_without_shm PROGRAM random_datatypes RANKS 2 UNDER ${few} ${without_shm})
endforeach()
add_mpi_runs(random_datatypes_on_cuda_hosts PROGRAM random_datatypes RANKS 7 UNDER ${on_cuda} TEST_SEEDS=7
             ${on_three_hosts} FLAGS -hosts a:2,b:1,c:3)
add_mpi_runs(random_views_on_cuda PROGRAM files RANKS 3 UNDER ${on_cuda} TEST_SEEDS=30
             ARGUMENTS --gtest_filter=RandomViews.Agree*)

set(jobs ${CMAKE_CURRENT_SOURCE_DIR}/../jobs)
function(add_host_only_run name answer double)
  add_mpi_runs(host_only_${name} PROGRAM host_only RANKS 2 UNDER env ${ARGN} ${jobs}/quietly.sh
               ARGUMENTS ${answer} $<TARGET_FILE:double_${double}>)
endfunction()
add_mpi_runs(host_only RANKS 2 UNDER ${jobs}/quietly.sh ARGUMENTS 0)
add_host_only_run(cuda 1 cuda MPICH_GPU_SUPPORT_ENABLED=1)
add_host_only_run(rocm 1 rocm6)
add_host_only_run(switched_off 0 cuda WEFT_GPU=off)
add_host_only_run(cuda_stub 0 cuda GPU_DOUBLE_FAULT=stub)
foreach(double cuda rocm6)
  add_host_only_run(${double}_without_device 0 ${double} GPU_DOUBLE_FAULT=no_device)
endforeach()
foreach(double incomplete_cuda incomplete_rocm)
  add_host_only_run(${double} 0 ${double})
endforeach()

add_mpi_runs(gpu_failure PROGRAM gpu RANKS 2 ARGUMENTS --gtest_filter=*AllKinds* UNDER ${on_cuda}
             GPU_DOUBLE_FAULT=failing_copies ${jobs}/fails_with.sh "rank . .*CUDA returned CUDA_ERROR_ILLEGAL_ADDRESS")

set(with_toolkits ${CMAKE_CURRENT_SOURCE_DIR}/with_toolkits.sh)
add_mpi_command(gpu_headers ${with_toolkits} headers ${PROJECT_SOURCE_DIR}/src)
add_mpi_command(gpu_ptx ${with_toolkits} ptx ${on_cuda} $<TARGET_FILE:gpu_mpi> --gtest_filter=*Reductions*:*OffTheHost)
add_executable(compile_hip_kernels compile_hip_kernels.cpp)
target_link_libraries(compile_hip_kernels PRIVATE weft ${CMAKE_DL_LIBS})
add_mpi_command(gpu_hiprtc compile_hip_kernels gfx90a:sramecc+:xnack- gfx942)
# For the linter, which needs the flags of every source.
add_library(vendor_headers OBJECT EXCLUDE_FROM_ALL vendor_headers.cpp)
target_include_directories(vendor_headers PRIVATE ${PROJECT_SOURCE_DIR}/src)
