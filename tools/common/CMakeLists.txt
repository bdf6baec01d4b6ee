add_library(weft_tools STATIC containers.cpp elf.cpp environment.cpp executable.cpp failure.cpp paths.cpp redirection.cpp
            words.cpp)
weft_compile_by_folder(weft_tools)
target_include_directories(weft_tools PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(weft_tools PUBLIC weft_base)
# Loading the C++ runtime would take longer than the rest of a small job's launch.
target_link_options(weft_tools INTERFACE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
