# The tools spend their time in system calls, so they are compiled to be small and quick to build.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
# Otherwise CMake pads the search path with empty entries, which mean the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Gives `file` in the tree's `folder` a second name.
function(weft_add_alias folder alias file)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${folder}/${alias} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/${alias} DESTINATION ${folder})
endfunction()

add_subdirectory(common)
add_subdirectory(redirect)
add_subdirectory(status)
add_subdirectory(unwind)
add_subdirectory(mpiexec)
add_subdirectory(doctor)
add_subdirectory(weft)
add_subdirectory(wrappers)
add_subdirectory(upcxx)
