#include "abi/process.hpp"

namespace weft::abi {

Immortal immortal;

}  // namespace weft::abi
