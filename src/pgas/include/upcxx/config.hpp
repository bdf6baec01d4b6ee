// The macros by which a program learns what it is compiled against.
//
// `upcxx` defines UPCXX_CODEMODE for optimised code and UPCXX_THREADMODE for -threadmode=par. Neither changes a layout,
// so objects of different modes can be linked together.
#pragma once

#if __cplusplus < 201703L
#error "UPC++ on Weft needs C++17 or later"
#endif

#define UPCXX_SPEC_VERSION 20230900L
#define UPCXX_VERSION 20230900L

#ifndef UPCXX_DEFER_COMPLETION
#define UPCXX_DEFER_COMPLETION 0
#endif

#ifndef UPCXX_ASSERT_ENABLED
#if UPCXX_CODEMODE
#define UPCXX_ASSERT_ENABLED 0
#else
#define UPCXX_ASSERT_ENABLED 1
#endif
#endif

// Both kinds always work. But programs take these macros as leave to include the vendor's headers.
#if !defined(UPCXX_KIND_CUDA) && !defined(__HIP_PLATFORM_AMD__) && __has_include(<cuda_runtime_api.h>)
#define UPCXX_KIND_CUDA UPCXX_SPEC_VERSION
#endif
#if !defined(UPCXX_KIND_HIP) && !defined(__CUDACC__) && __has_include(<hip/hip_runtime_api.h>)
#define UPCXX_KIND_HIP UPCXX_SPEC_VERSION
#endif
#if !defined(UPCXX_CUDA_ENABLED) && UPCXX_KIND_CUDA
#define UPCXX_CUDA_ENABLED 1
#endif
