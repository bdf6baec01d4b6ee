add_library(weft_status STATIC causes.cpp notices.cpp phrases.cpp picture.cpp places.cpp)
weft_compile_by_folder(weft_status)
target_link_libraries(weft_status PUBLIC weft_tools)
