# The bindings are generated while configuring, which runs again when a table changes.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB api_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/api/*.txt ${PROJECT_SOURCE_DIR}/api/*/*.*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${api_files})
execute_process(
  COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/api/generator/generate.py ${PROJECT_BINARY_DIR} ${PROJECT_VERSION}
  COMMAND_ERROR_IS_FATAL ANY)

# The kernels for AMD's GPUs, as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS datatype/gpu/hip_kernels.hpp)
file(READ datatype/gpu/hip_kernels.hpp hip_kernels)
file(CONFIGURE OUTPUT ${generated}/hip_kernels.inc CONTENT "R\"hip(@hip_kernels@)hip\"" @ONLY)

set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Calls within a library and between libraries go straight to their targets.
add_compile_options(-fno-plt -fno-semantic-interposition)
# Intel's Skylake and Cascade Lake decode a jump anew each time if it touches the end of 32 bytes.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-Wa,-mbranches-within-32B-boundaries has_aligned_jumps)
add_compile_options($<$<BOOL:${has_aligned_jumps}>:-Wa,-mbranches-within-32B-boundaries>)

# Each library has its own hidden copy of the C++ runtime. The system's would be loaded in place of a newer one that a
# program's libraries bring along, and then those would not load.
add_link_options(-static-libstdc++ LINKER:--exclude-libs,libstdc++.a LINKER:--gc-sections)

add_subdirectory(base)
add_subdirectory(datatype)
add_subdirectory(diagnosis)
add_subdirectory(profile)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS bootstrap/*.cpp memory/*.cpp datatype/gpu/*.cpp transport/*.cpp
     messaging/*.cpp recovery/*.cpp collective/*.cpp remote/*.cpp io/*.cpp mpi/*.cpp)
# Merging copies of neighbouring fields makes loads that span recent stores, and each of those stalls.
add_compile_options(-fno-tree-slp-vectorize)
add_library(weft SHARED ${sources} abi/process.cpp)
weft_compile_by_folder(weft)
set_target_properties(weft PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/weft.map)
target_precompile_headers(weft PRIVATE ${standard_headers} <fmt/core.h>)
target_include_directories(weft PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${generated})
target_link_libraries(weft PRIVATE weft_base weft_datatype weft_diagnosis weft_profile PUBLIC fmt::fmt-header-only)
target_compile_definitions(weft INTERFACE WEFT_VERSION="${PROJECT_VERSION}")
target_link_options(weft PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/weft.map -Wl,-Bsymbolic-functions
                    -Wl,-z,defs -Wl,-z,nodelete)
install(TARGETS weft LIBRARY DESTINATION lib)

# Only the headers: the library is opened at run time.
set(WEFT_PMIX_HEADERS "" CACHE PATH "The folder of pmix.h, if pkg-config is not to find it")
set(pmix_INCLUDE_DIRS ${WEFT_PMIX_HEADERS})
if(NOT WEFT_PMIX_HEADERS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(pmix REQUIRED pmix>=3)
endif()
target_include_directories(weft SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})

add_subdirectory(abi)
add_subdirectory(pgas)
