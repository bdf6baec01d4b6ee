add_executable(core_test arena_test.cpp core_test.cpp hardware_test.cpp network_parts_test.cpp window_lock_test.cpp)
target_link_libraries(core_test PRIVATE weft GTest::gtest_main Threads::Threads)
add_test(NAME core COMMAND core_test)

add_executable(ranks_as_threads ranks_as_threads_test.cpp)
target_link_libraries(ranks_as_threads PRIVATE weft GTest::gtest_main Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME core.ranks_as_threads COMMAND ranks_as_threads)

# The part of `make test-sanitizers` that is quick to build.
set(source ${PROJECT_SOURCE_DIR}/src)
foreach(sanitizer thread address)
  if(WEFT_SANITIZE OR CMAKE_CROSSCOMPILING)
    break()
  endif()
  set(target core_under_${sanitizer})
  add_executable(${target} core_test.cpp ${source}/memory/arena.cpp ${source}/memory/free_map.cpp
                 ${source}/memory/numa.cpp ${source}/messaging/matcher.cpp)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${target} PRIVATE -fsanitize=${sanitizer},undefined -fno-sanitize-recover=all
                         -Wno-subobject-linkage)
  target_link_options(${target} PRIVATE -fsanitize=${sanitizer},undefined)
  target_link_libraries(${target} PRIVATE weft_base GTest::gtest_main)
  add_test(NAME core.${sanitizer}_sanitizer COMMAND ${target} --gtest_filter=Channel.*:Matcher.*)
endforeach()

add_test(NAME abi COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_abi.py ${PROJECT_BINARY_DIR})
add_test(NAME models COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_models.py)
