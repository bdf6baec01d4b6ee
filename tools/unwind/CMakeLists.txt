find_package(PkgConfig REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw>=0.170)

add_executable(unwind main.cpp process.cpp symbols.cpp thread.cpp)
weft_compile_by_folder(unwind)
set_target_properties(unwind PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft INSTALL_RPATH "$ORIGIN/..")
target_link_libraries(unwind PRIVATE weft_tools PkgConfig::libdw)
install(TARGETS unwind DESTINATION lib/weft)
