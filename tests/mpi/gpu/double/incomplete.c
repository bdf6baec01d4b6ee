/* A vendor's library that lacks nearly all of its entry points, and so must not be used at all. */
#include <stdlib.h>

int cuInit(void) { abort(); }
int cuPointerGetAttributes(void) { abort(); }
int hipGetDeviceCount(void) { abort(); }
int hipDrvPointerGetAttributes(void) { abort(); }
