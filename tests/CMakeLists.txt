find_package(GTest REQUIRED)

# Test programs stay out of bin/, which mirrors an installed tree.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
# So that a build can be taken to a machine with a GPU.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Tests take longer to compile than to run.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")
# For the programs that mpifort builds.
if(WEFT_SANITIZE)
  set(sanitizer_flag -fsanitize=${WEFT_SANITIZE})
endif()

add_subdirectory(bootstrap)
add_subdirectory(datatype)
add_subdirectory(core)
add_subdirectory(debugging)
add_subdirectory(diagnosis)
add_subdirectory(mpi)
add_subdirectory(network)
add_subdirectory(pgas)
add_subdirectory(scale)
add_subdirectory(socket)
add_subdirectory(providers)
add_subdirectory(tools)
