add_executable(datatype_test layout_property_test.cpp)
target_link_libraries(datatype_test PRIVATE weft_datatype GTest::gtest_main)
add_test(NAME datatype COMMAND datatype_test)
