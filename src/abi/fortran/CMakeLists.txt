# These libraries are C++ alone, so that Fortran programs run on a Weft that was built without a Fortran compiler.
function(add_fortran_library name abi markers)
  add_library(${markers} SHARED marker_storage.cpp)
  target_link_options(${markers} PRIVATE -nostdlib)

  set(procedures ${generated}/${abi}/fortran/entry_points.cpp)
  add_library(${name} SHARED arguments.cpp callbacks.cpp markers.cpp ${procedures}
              ${generated}/${abi}/fortran/attribute_functions.cpp ${ARGN})
  weft_compile_by_folder(${name})
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/mpifort.map)
  target_include_directories(${name} PRIVATE ${generated}/${abi})
  target_compile_options(${name} PRIVATE -Wno-unused-parameter)
  target_compile_definitions(${name} PRIVATE MARKER_LIBRARY="$<TARGET_SONAME_FILE_NAME:${markers}>")
  # These hundreds of procedures only pass their arguments on.
  set_source_files_properties(${procedures} PROPERTIES COMPILE_OPTIONS "-O1;-fno-exceptions")
  target_link_libraries(${name} PRIVATE weft ${markers} ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/mpifort.map -Wl,-z,defs
                      -Wl,-z,nodelete -Wl,--no-as-needed)
endfunction()
set_source_files_properties(marker_storage.cpp markers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_fortran_library(mpifort_library mpich weft_markers buffers.cpp marker_storage.cpp section.cpp section_map.cpp)
set_target_properties(mpifort_library PROPERTIES OUTPUT_NAME mpifort SOVERSION 12)
target_link_libraries(mpifort_library PUBLIC mpi)
install(TARGETS mpifort_library weft_markers LIBRARY DESTINATION lib)

# One library stands in for all three of Open MPI's. The C functions in it take Fortran's handles, and are its own.
set(hidden_functions ${generated}/openmpi_fortran/entry_points.cpp)
add_fortran_library(openmpi_fortran openmpi_fortran openmpi_markers ${hidden_functions})
set_source_files_properties(${hidden_functions} PROPERTIES COMPILE_OPTIONS -fvisibility=hidden)
target_include_directories(openmpi_fortran BEFORE PRIVATE ${generated}/openmpi_fortran/include)
target_link_libraries(openmpi_fortran PRIVATE openmpi)
target_compile_definitions(openmpi_markers PRIVATE OPEN_MPI=1)
# The same source need not be linted twice.
set_target_properties(openmpi_fortran openmpi_markers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
weft_install_for_open_mpi(openmpi_fortran mpi_mpifh)
weft_install_for_open_mpi(openmpi_markers weft_markers)

set(module_source ${PROJECT_BINARY_DIR}/share/weft/mpi.F90)
install(FILES ${PROJECT_BINARY_DIR}/include/mpif.h DESTINATION include)
install(FILES ${module_source} DESTINATION share/weft)

# include/ has the module files of this compiler. `mpifort --make-modules` makes them for any other.
find_program(WEFT_GFORTRAN gfortran DOC "The gfortran whose module files are installed, or OFF")
if(NOT WEFT_GFORTRAN)
  message(WARNING "Without gfortran there will be no module files. Make them later with: mpifort --make-modules")
  return()
endif()
set(modules mpi mpi_base mpi_constants pmpi_base mpi_f08 mpi_f08_callbacks mpi_f08_compile_constants
    mpi_f08_link_constants mpi_f08_types pmpi_f08 mpi_ext mpi_f08_ext)
list(TRANSFORM modules REPLACE .+ ${PROJECT_BINARY_DIR}/include/\\0.mod)
add_custom_command(OUTPUT ${modules} DEPENDS ${module_source} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/include
                   COMMAND ${WEFT_GFORTRAN} -fsyntax-only ${module_source}
                   # gfortran leaves a file that would not change as it is.
                   COMMAND ${CMAKE_COMMAND} -E touch ${modules} VERBATIM)
add_custom_target(fortran_modules ALL DEPENDS ${modules})
install(FILES ${modules} DESTINATION include)
