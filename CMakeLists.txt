cmake_minimum_required(VERSION 3.20)
project(Weft VERSION 0.1.0 LANGUAGES C CXX)

option(WEFT_BUILD_TESTS "Build the tests" ON)
option(WEFT_WERROR "Treat compiler warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, as in address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${WEFT_WERROR}>:-Werror>)
if(WEFT_SANITIZE)
  # ThreadSanitizer warns that it cannot follow a window's fence.
  set(CMAKE_CXX_FLAGS_RELEASE "-Og")
  add_compile_options(-g1 -fsanitize=${WEFT_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all -Wno-tsan)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()

# The build folder has the shape of an installed tree, and each file finds the others relative to itself.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

# Parsing these would take a third of the build, and most of clang-tidy's time.
set(standard_headers <algorithm> <array> <atomic> <chrono> <deque> <fstream> <functional> <list> <map> <memory> <mutex>
    <optional> <span> <string> <thread> <unordered_map> <vector>)

# Compiles each folder of a target as one unit. That halves the build, which goes mostly on the same inline functions.
function(weft_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    # A flattened function would take in the slow paths of its neighbours.
    file(STRINGS ${source} flattens REGEX gnu::flatten)
    if(NOT flattens)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

add_subdirectory(src)
add_subdirectory(tools)
add_subdirectory(packaging)
if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
add_subdirectory(examples)
