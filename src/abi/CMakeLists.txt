# The entry points are compiled once for each ABI, against that ABI's mpi.h.
function(add_abi_library name abi header_folder)
  add_library(${name} SHARED ${generated}/${abi}/entry_points.cpp ${ARGN})
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/mpi.map)
  target_include_directories(${name} PUBLIC ${PROJECT_BINARY_DIR}/${header_folder} PRIVATE ${generated}/${abi})
  # Functions that are not built yet ignore their parameters.
  target_compile_options(${name} PRIVATE -Wno-unused-parameter)
  target_link_libraries(${name} PRIVATE weft)
  target_link_options(${name} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/mpi.map -Wl,-z,defs)
endfunction()

# For an ABI that programs can be compiled for.
function(install_with_header name soversion header_folder)
  set_target_properties(${name} PROPERTIES SOVERSION ${soversion})
  install(TARGETS ${name} LIBRARY DESTINATION lib)
  set(extensions ${PROJECT_SOURCE_DIR}/api/headers/mpi-ext.h)
  configure_file(${extensions} ${PROJECT_BINARY_DIR}/${header_folder}/mpi-ext.h COPYONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${header_folder}/mpi.h ${extensions} DESTINATION ${header_folder})
endfunction()

# Only redirection finds these. In /usr/local/lib they would take over the programs that Open MPI's mpiexec starts.
function(weft_install_for_open_mpi target name)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.40 INSTALL_RPATH "$ORIGIN:$ORIGIN/../.."
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft/openmpi)
  install(TARGETS ${target} LIBRARY DESTINATION lib/weft/openmpi)
endfunction()

add_abi_library(mpi mpich include mpich_symbols.cpp)
install_with_header(mpi 12 include)
add_abi_library(mpi_abi standard include/mpi_abi)
install_with_header(mpi_abi 1 include/mpi_abi)
add_abi_library(openmpi openmpi generated/openmpi/include openmpi_symbols.cpp fortran/marker_storage.cpp
                ${generated}/openmpi/variables.cpp)
target_compile_definitions(openmpi PRIVATE OPEN_MPI=1)
weft_install_for_open_mpi(openmpi mpi)
add_subdirectory(fortran)
