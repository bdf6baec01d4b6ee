// UPC++, as in revision 2023.9.0 of its specification. It needs C++17.
#pragma once

// Programs have come to rely on these.
#include <unistd.h>

#include <cassert>
#include <iostream>
#include <limits>

#include "allocate.hpp"
#include "atomic.hpp"
#include "collectives.hpp"
#include "dist_object.hpp"
#include "experimental.hpp"
#include "memberof.hpp"
#include "memory_kinds.hpp"
#include "noncontiguous.hpp"
#include "rma.hpp"
#include "rpc.hpp"
#include "view.hpp"
