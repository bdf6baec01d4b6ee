add_executable(launcher_probe launcher_probe.cpp)
target_link_libraries(launcher_probe PRIVATE weft)
add_library(cray_pmi_double MODULE cray_pmi_double.c)

foreach(name choosing cray_pmi node_map pmi_wire)
  add_test(NAME bootstrap.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(bootstrap.${name} PROPERTIES TIMEOUT 180 ENVIRONMENT
                       "TEST_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools")
endforeach()
