# Defines the target UPCXX::upcxx. UPCXX_THREADMODE and UPCXX_CODEMODE, as variables or in the environment, choose as
# the flags of `upcxx` do. Without the latter, the Debug configuration has debug mode.
get_filename_component(UPCXX_INSTALL "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(UPCXX_META_EXECUTABLE "${UPCXX_INSTALL}/bin/upcxx-meta")
set(UPCXX_INCLUDE_DIRS "${UPCXX_INSTALL}/include")
set(UPCXX_LIBRARIES UPCXX::upcxx)
set(UPCXX_CXX_STANDARD 17)

foreach(upcxx_mode THREADMODE CODEMODE)
  if(NOT UPCXX_${upcxx_mode})
    set(UPCXX_${upcxx_mode} "$ENV{UPCXX_${upcxx_mode}}")
  endif()
  string(TOLOWER "${UPCXX_${upcxx_mode}}" UPCXX_${upcxx_mode})
endforeach()

set(UPCXX_DEFINITIONS UPCXX_BACKEND=1)
if(UPCXX_THREADMODE STREQUAL "par")
  list(APPEND UPCXX_DEFINITIONS UPCXX_THREADMODE=1 UPCXX_BACKEND_GASNET_PAR=1)
else()
  list(APPEND UPCXX_DEFINITIONS UPCXX_BACKEND_GASNET_SEQ=1)
endif()
if(UPCXX_CODEMODE STREQUAL "")
  list(APPEND UPCXX_DEFINITIONS $<$<NOT:$<CONFIG:Debug>>:UPCXX_CODEMODE=1>)
elseif(NOT UPCXX_CODEMODE STREQUAL "debug")
  list(APPEND UPCXX_DEFINITIONS UPCXX_CODEMODE=1)
endif()

if(NOT TARGET UPCXX::upcxx)
  add_library(UPCXX::upcxx SHARED IMPORTED)
  set_target_properties(UPCXX::upcxx PROPERTIES
    IMPORTED_LOCATION "${UPCXX_INSTALL}/lib/libupcxx.so"
    INTERFACE_INCLUDE_DIRECTORIES "${UPCXX_INCLUDE_DIRS}"
    INTERFACE_COMPILE_DEFINITIONS "${UPCXX_DEFINITIONS}"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_LINK_LIBRARIES -pthread)
endif()
