add_library(weft_base STATIC bytes.cpp cgroup.cpp coder.cpp error.cpp gate.cpp hardware.cpp lock.cpp
            memory_file.cpp settings.cpp shared_library.cpp wording.cpp)
target_include_directories(weft_base PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(weft_base PUBLIC WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_base PUBLIC fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})
weft_compile_by_folder(weft_base)
