add_library(weft_status STATIC causes.cpp launchers.cpp merged_stacks.cpp notices.cpp
            phrases.cpp picture.cpp stacks.cpp)
weft_compile_by_folder(weft_status)
target_link_libraries(weft_status PUBLIC weft_tools weft_diagnosis)
add_dependencies(weft_status unwind)
