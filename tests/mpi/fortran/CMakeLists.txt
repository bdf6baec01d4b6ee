# The programs are compiled as a user would do it, with mpifort.
if(NOT WEFT_GFORTRAN)
  return()
endif()
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(built ${CMAKE_CURRENT_BINARY_DIR})

# Each has a folder of its own, for its module files.
function(add_fortran_file name)
  file(MAKE_DIRECTORY ${built}/${name}.modules)
  set(sources ${ARGN})
  list(FILTER sources INCLUDE REGEX "^/")
  add_custom_command(OUTPUT ${built}/${name} WORKING_DIRECTORY ${built}/${name}.modules VERBATIM
                     COMMAND mpifort -fc=${WEFT_GFORTRAN} ${ARGN} ${sanitizer_flag} -o ${built}/${name}
                     DEPENDS ${sources} ${here}/binding.inc ${PROJECT_BINARY_DIR}/include/mpi_f08.mod)
  add_custom_target(fortran_${name} ALL DEPENDS ${built}/${name})
  add_dependencies(fortran_${name} mpifort_library fortran_modules)
endfunction()

function(add_fortran_runs name)
  foreach(ranks IN LISTS ARGN)
    add_mpi_command(fortran_${name}.${ranks} $<TARGET_FILE:mpiexec> -n ${ranks} ${built}/${name})
  endforeach()
  add_mpi_command(fortran_${name}_without_shm.2 ${without_shm} $<TARGET_FILE:mpiexec> -n 2 ${built}/${name})
endfunction()

set(mpif_h -DMPIF_H -fallow-argument-mismatch -w)
set(mpi -DMPI_MODULE)
set(mpi_f08 -DMPI_F08)
set(libraries)
foreach(binding mpif_h mpi mpi_f08)
  foreach(subject arguments callbacks files)
    add_fortran_file(${subject}_${binding} ${${binding}} ${here}/checks.f90 ${here}/${subject}.F90)
    add_fortran_runs(${subject}_${binding} 1 3)
  endforeach()
  add_fortran_file(in_place_${binding}.so ${${binding}} -shared -fPIC ${here}/in_place.F90)
  add_fortran_file(in_place_${binding} ${${binding}} ${here}/in_place.F90 ${here}/in_place_host.c -ldl)
  list(APPEND libraries ${built}/in_place_${binding}.so)
endforeach()

add_executable(in_place_host in_place_host.c)
target_link_libraries(in_place_host PRIVATE mpi ${CMAKE_DL_LIBS})
add_mpi_command(fortran_in_place_from_c $<TARGET_FILE:mpiexec> -n 3 $<TARGET_FILE:in_place_host> ${libraries})
foreach(binding mpif_h mpi mpi_f08)
  add_mpi_command(fortran_in_place_${binding} $<TARGET_FILE:mpiexec> -n 3 ${built}/in_place_${binding} ${libraries})
endforeach()

add_fortran_file(sections ${here}/checks.f90 ${here}/sections.f90)
add_fortran_runs(sections 1 2 3 7)
