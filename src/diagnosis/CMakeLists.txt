add_library(weft_diagnosis STATIC notice.cpp places.cpp stack.cpp)
target_link_libraries(weft_diagnosis PUBLIC weft_base)
