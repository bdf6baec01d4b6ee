# Both libraries are C++ alone, so that Fortran programs run on a Weft that was built without a Fortran compiler.
add_library(weft_markers SHARED marker_storage.cpp)
target_link_options(weft_markers PRIVATE -nostdlib)

add_library(mpifort_library SHARED arguments.cpp buffers.cpp callbacks.cpp marker_storage.cpp markers.cpp section.cpp
            section_map.cpp ${generated}/fortran/attribute_functions.cpp ${generated}/fortran/entry_points.cpp)
weft_compile_by_folder(mpifort_library)
set_source_files_properties(marker_storage.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(mpifort_library PROPERTIES OUTPUT_NAME mpifort SOVERSION 12
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/mpifort.map)
target_include_directories(mpifort_library PRIVATE ${generated}/mpich)
target_compile_options(mpifort_library PRIVATE -Wno-unused-parameter)
set_source_files_properties(markers.cpp PROPERTIES
                            COMPILE_DEFINITIONS MARKER_LIBRARY="$<TARGET_SONAME_FILE_NAME:weft_markers>")
# These hundreds of procedures only pass their arguments on.
set_source_files_properties(${generated}/fortran/entry_points.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-exceptions")
target_link_libraries(mpifort_library PUBLIC mpi PRIVATE weft weft_markers ${CMAKE_DL_LIBS})
target_link_options(mpifort_library PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/mpifort.map -Wl,-z,defs
                    -Wl,-z,nodelete -Wl,--no-as-needed)
install(TARGETS mpifort_library weft_markers LIBRARY DESTINATION lib)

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
    mpi_f08_link_constants mpi_f08_types pmpi_f08)
list(TRANSFORM modules REPLACE .+ ${PROJECT_BINARY_DIR}/include/\\0.mod)
add_custom_command(OUTPUT ${modules} DEPENDS ${module_source} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/include
                   COMMAND ${WEFT_GFORTRAN} -fsyntax-only ${module_source}
                   # gfortran leaves a file that would not change as it is.
                   COMMAND ${CMAKE_COMMAND} -E touch ${modules} VERBATIM)
add_custom_target(fortran_modules ALL DEPENDS ${modules})
install(FILES ${modules} DESTINATION include)
