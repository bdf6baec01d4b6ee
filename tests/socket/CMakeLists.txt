add_executable(socket_test socket_test.cpp)
# The launcher's code brings its own unwinder, which cannot pass on the library's exceptions.
target_link_libraries(socket_test PRIVATE gcc_s weft_launcher weft GTest::gtest_main)
add_test(NAME socket COMMAND socket_test)
set_tests_properties(socket PROPERTIES TIMEOUT 180)
