file(READ page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
configure_file(page.hpp.in ${generated}/profile/page.hpp @ONLY)

add_library(weft_profile STATIC files.cpp recorder.cpp summary.cpp)
target_include_directories(weft_profile PRIVATE ${generated})
target_link_libraries(weft_profile PUBLIC weft_base PRIVATE nlohmann_json::nlohmann_json)
# These run once in a job.
set_source_files_properties(files.cpp summary.cpp PROPERTIES COMPILE_OPTIONS -O1)
