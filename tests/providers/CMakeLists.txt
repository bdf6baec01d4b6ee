foreach(provider Udp Sockets TcpWithRxm)
  add_test(NAME providers.${provider} COMMAND Python3::Interpreter -B -m unittest test_ip_providers.${provider}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(providers.${provider} PROPERTIES TIMEOUT 400 ENVIRONMENT
                       "TEST_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools")
endforeach()
