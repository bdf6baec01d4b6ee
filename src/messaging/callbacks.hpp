// What a lane does when each of its endpoints' operations completes.
#pragma once

#include <functional>

#include "base/id_table.hpp"

namespace weft::messaging {

using Callbacks = IdTable<std::function<void()>>;

}  // namespace weft::messaging
