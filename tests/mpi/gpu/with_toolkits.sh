#!/bin/bash
# with_toolkits.sh headers SOURCES | with_toolkits.sh ptx COMMAND...
# Checks Weft against the toolkits at $CUDA_HOME and $ROCM_PATH, or in their usual places. Without any, it is skipped.
set -euo pipefail
cuda=${CUDA_HOME:-/usr/local/cuda} rocm=${ROCM_PATH:-/opt/rocm}

if [ "$1" = headers ]; then
  [ -e "$cuda/include/cuda.h" ] || [ -e "$rocm/include/hip" ] || [ -e /usr/include/hip ] || exit 77
  exec c++ -std=c++20 -fsyntax-only -I"$2" -I"$cuda/include" -I"$rocm/include" "$(dirname "$0")/vendor_headers.cpp"
fi

ptxas=$(PATH=$cuda/bin:$PATH command -v ptxas) || exit 77
GPU_DOUBLE_PTX=$(mktemp -d)
export GPU_DOUBLE_PTX
trap 'rm -r "$GPU_DOUBLE_PTX"' EXIT
"${@:2}"
for file in "$GPU_DOUBLE_PTX"/*.ptx; do
  "$ptxas" --gpu-name sm_80 --warning-as-error "$file" -o "$file.cubin"
done
