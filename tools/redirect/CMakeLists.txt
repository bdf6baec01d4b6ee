add_library(weft_redirect MODULE audit.cpp crash.cpp)
target_include_directories(weft_redirect PRIVATE ${PROJECT_SOURCE_DIR}/tools)
# Nothing may call into a runtime library, whatever flags the rest is built with.
target_compile_options(weft_redirect PRIVATE -ffreestanding -fno-builtin -fno-exceptions -fno-stack-protector
                                             -fno-sanitize=all -fvisibility=hidden)
target_link_options(weft_redirect PRIVATE -nostdlib -fno-sanitize=all LINKER:--no-undefined)

add_library(mpicxx_library SHARED empty.c)
set_target_properties(mpicxx_library PROPERTIES OUTPUT_NAME mpicxx SOVERSION 12)
# As MPICH's does, it brings the C library with it.
target_link_options(mpicxx_library PRIVATE LINKER:--no-as-needed)
target_link_libraries(mpicxx_library PRIVATE mpi)
install(TARGETS weft_redirect mpicxx_library LIBRARY DESTINATION lib)

add_library(openmpi_cxx SHARED open_mpi_cxx.cpp)
target_include_directories(openmpi_cxx PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_options(openmpi_cxx PRIVATE -static-libstdc++ LINKER:--no-as-needed)
target_link_libraries(openmpi_cxx PRIVATE openmpi)
weft_install_for_open_mpi(openmpi_cxx mpi_cxx)
add_dependencies(weft_redirect mpifort_library mpicxx_library openmpi_fortran openmpi_cxx)

# Debian's names, for the preload route.
weft_add_alias(lib/weft/aliases libmpich.so.12 ../../libmpi.so.12)
weft_add_alias(lib/weft/aliases libmpichfort.so.12 ../../libmpifort.so.12)
weft_add_alias(lib/weft/aliases libmpichcxx.so.12 ../../libmpicxx.so.12)
# MVAPICH's, and Open MPI's other Fortran libraries.
foreach(name mpi mpifort mpicxx)
  weft_add_alias(lib/weft/aliases lib${name}.so.0 ../../lib${name}.so.12)
endforeach()
foreach(name mpifh-gfortran usempi_ignore_tkr usempi_ignore_tkr-gfortran usempif08 usempif08-gfortran)
  weft_add_alias(lib/weft/openmpi libmpi_${name}.so.40 libmpi_mpifh.so.40)
endforeach()
# Cray's usual names. Under any other, Cray's library is loaded too, but the preloaded one answers the calls.
foreach(compiler amd aocc cray gnu gnu_91 gnu_110 gnu_123 intel nvidia)
  weft_add_alias(lib/weft/aliases libmpi_${compiler}.so.12 ../../libmpi.so.12)
  weft_add_alias(lib/weft/aliases libmpifort_${compiler}.so.12 ../../libmpifort.so.12)
endforeach()
