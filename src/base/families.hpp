// The releases of other MPIs whose ABIs Weft was held against. Tools sort MPIs into families by texts that name these.
#pragma once

#define WEFT_MPICH_RELEASE "5.0.2"
#define WEFT_OPEN_MPI_RELEASE "5.0.11"
