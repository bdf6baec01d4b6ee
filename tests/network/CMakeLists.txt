add_library(fabric_shim MODULE shim/atomics.cpp shim/calls.cpp shim/cards.cpp shim/domain.cpp shim/endpoint.cpp
            shim/link.cpp shim/pins.cpp)
weft_compile_by_folder(fabric_shim)
target_link_libraries(fabric_shim PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(fabric_shim PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/shim/shim.map)

add_executable(fabric_driver fabric_driver.cpp)
target_link_libraries(fabric_driver PRIVATE weft Threads::Threads)

add_executable(protocols protocols.cpp)
target_link_libraries(protocols PRIVATE support_mpi)

add_executable(traffic traffic.cpp)
target_link_libraries(traffic PRIVATE support_mpi)
# Filling and checking gigabytes would otherwise take longer than sending them.
target_compile_options(traffic PRIVATE -O2)

add_executable(card_scenes card_scenes.c)
target_link_libraries(card_scenes PRIVATE mpi)

add_library(first_user MODULE first_user.c)
target_link_libraries(first_user PRIVATE ${CMAKE_DL_LIBS})

add_executable(selection_driver selection_driver.cpp)
target_link_libraries(selection_driver PRIVATE weft)

set(helpers ${PROJECT_SOURCE_DIR}/tests/tools:${PROJECT_SOURCE_DIR}/tests/bootstrap)
foreach(name address_probe cards isolation locked_memory profiles protocols provider_choice remapping shim)
  add_test(NAME network.${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(network.${name} PROPERTIES TIMEOUT 180 ENVIRONMENT
                       "TEST_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=${helpers}")
endforeach()
