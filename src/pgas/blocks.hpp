// The library's side of upcxx/detail/blocks.hpp.
#pragma once

namespace weft::pgas {

// Frees most of the thread's spare blocks. Tasks carry blocks from thread to thread, so one list could grow for ever.
void trim_spare_blocks();

}  // namespace weft::pgas
