add_executable(datatype_test layout_property_test.cpp layout_test.cpp reduction_test.cpp short_floats_test.cpp)
target_link_libraries(datatype_test PRIVATE weft_datatype GTest::gtest_main)
# The model of the reductions must round after every operation, as the kernels do.
target_compile_options(datatype_test PRIVATE -ffp-contract=off)
add_test(NAME datatype COMMAND datatype_test)
