# The entry points are compiled once for each ABI, against that ABI's mpi.h.
function(add_abi_library name abi soversion header_folder)
  add_library(${name} SHARED ${generated}/${abi}/entry_points.cpp ${ARGN})
  set_target_properties(${name} PROPERTIES SOVERSION ${soversion} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/mpi.map)
  target_include_directories(${name} PUBLIC ${PROJECT_BINARY_DIR}/${header_folder} PRIVATE ${generated}/${abi})
  # Functions that are not built yet ignore their parameters.
  target_compile_options(${name} PRIVATE -Wno-unused-parameter)
  target_link_libraries(${name} PRIVATE weft)
  target_link_options(${name} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/mpi.map -Wl,-z,defs)
  install(TARGETS ${name} LIBRARY DESTINATION lib)
  set(extensions ${PROJECT_SOURCE_DIR}/api/headers/mpi-ext.h)
  configure_file(${extensions} ${PROJECT_BINARY_DIR}/${header_folder}/mpi-ext.h COPYONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${header_folder}/mpi.h ${extensions} DESTINATION ${header_folder})
endfunction()

add_abi_library(mpi mpich 12 include mpich_symbols.cpp)
add_abi_library(mpi_abi standard 1 include/mpi_abi)
add_subdirectory(fortran)
