add_executable(core_test core_test.cpp hardware_test.cpp)
target_link_libraries(core_test PRIVATE weft GTest::gtest_main Threads::Threads)
add_test(NAME core COMMAND core_test)

add_test(NAME abi COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_abi.py ${PROJECT_BINARY_DIR})
