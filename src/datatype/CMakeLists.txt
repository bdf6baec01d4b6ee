add_library(weft_datatype STATIC buffer.cpp reducer.cpp builder.cpp instruction_set.cpp layout.cpp
            layout_coding.cpp program.cpp reduction.cpp transfer.cpp)
weft_compile_by_folder(weft_datatype)
target_link_libraries(weft_datatype PUBLIC weft_base)

# The compiler vectorises the reductions. It may not fuse or reorder arithmetic, since that changes the result's bits.
set_source_files_properties(reduction.cpp PROPERTIES COMPILE_OPTIONS
  "-ftree-vectorize;-fopenmp-simd;-fno-fast-math;-ffp-contract=off;-fno-trapping-math")
# Clang warns of each loop that stays scalar, as those over long doubles must.
target_compile_options(weft_datatype PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
