add_executable(doctor card_test.cpp gpus.cpp host.cpp job.cpp links.cpp main.cpp network.cpp ping_pong.cpp
               report.cpp timings.cpp)
weft_compile_by_folder(doctor)
set_target_properties(doctor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft INSTALL_RPATH "$ORIGIN/..")
target_include_directories(doctor PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(doctor PRIVATE weft nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_link_options(doctor PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a LINKER:--gc-sections)
install(TARGETS doctor DESTINATION lib/weft)
