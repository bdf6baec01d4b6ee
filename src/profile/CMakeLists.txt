file(READ page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
configure_file(page.hpp.in ${generated}/profile/page.hpp @ONLY)

# These run once in a job.
set(reporting files.cpp findings.cpp snapshot.cpp summary.cpp unfinished.cpp)
set_source_files_properties(${reporting} PROPERTIES COMPILE_OPTIONS -O1)

add_library(weft_profile STATIC call_paths.cpp ledger.cpp recorder.cpp ${reporting})
target_include_directories(weft_profile PRIVATE ${generated})
target_link_libraries(weft_profile PUBLIC weft_diagnosis PRIVATE nlohmann_json::nlohmann_json)
