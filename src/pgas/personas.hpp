// What the rest of the library needs of personas and progress.
#pragma once

#include <functional>

#include "upcxx/persona.hpp"

namespace weft::pgas {

class Runtime;

// The scope that upcxx::init opens. Releasing does nothing if the program has liberated it.
void acquire_master_persona();
void release_master_persona();

// Only the master persona may start a collective, and none that runs callbacks may be inside one.
void require_master_persona();
void require_no_callback();

// `done` turns true through progress.
void wait_until(Runtime& runtime, upcxx::progress_level level, const std::function<bool()>& done);

}  // namespace weft::pgas
