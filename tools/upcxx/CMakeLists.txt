add_library(upcxx_modes STATIC modes.cpp)
target_link_libraries(upcxx_modes PUBLIC weft_wrapper)

# A target cannot have the library's name.
function(weft_add_upcxx_tool command source)
  add_executable(${command}_tool ${source})
  set_target_properties(${command}_tool PROPERTIES OUTPUT_NAME ${command})
  target_link_libraries(${command}_tool PRIVATE upcxx_modes)
  install(TARGETS ${command}_tool DESTINATION bin)
endfunction()

weft_add_upcxx_tool(upcxx compile.cpp)
weft_add_upcxx_tool(upcxx-meta meta.cpp)
weft_add_upcxx_tool(upcxx-run run.cpp)
weft_add_alias(bin upcxx-info upcxx)
