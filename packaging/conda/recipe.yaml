# rattler-build build --recipe packaging/conda --channel conda-forge
# PMIx's headers come from the machine that builds: on Debian, from libpmix-dev.
package:
  name: weft
  version: 0.1.0

source:
  path: ../..

# MPICH and Open MPI have files of the same names, so Weft has a tree of its own, which activation puts first.
build:
  dynamic_linking:
    rpaths: [opt/weft/lib, lib]
  script:
    - install -D -m 644 packaging/conda/activate.sh "$PREFIX/etc/conda/activate.d/weft.sh"
    - install -D -m 644 packaging/conda/deactivate.sh "$PREFIX/etc/conda/deactivate.d/weft.sh"
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX/opt/weft" -DWEFT_BUILD_TESTS=OFF -DWEFT_GFORTRAN="$FC"
      -DWEFT_PMIX_HEADERS="$(/usr/bin/pkg-config --variable=includedir pmix)"
    - cmake --build build --target src/all tools/all
    - cmake --install build

requirements:
  build:
    - gcc_${{ target_platform }} 12.*
    - gxx_${{ target_platform }} 12.*
    - gfortran_${{ target_platform }} 12.*
    - sysroot_${{ target_platform }} 2.28.*
    - cmake
    - ninja
    - pkg-config
    - python
  host:
    - elfutils
    - fmt 9.*
    - libfabric 1.22.*
    - libhwloc
    - libxml2-devel  # hwloc.pc names it
    - nlohmann_json
    - liblzma-devel  # libdw.pc names these three
    - zlib
    - zstd
  # These lend only their headers.
  ignore_run_exports:
    from_package: [fmt, libfabric, libxml2-devel, liblzma-devel, zlib, zstd]
  run:
    - libfabric

tests:
  - script:
      - mpicc examples/halo.c -lm -o halo
      - mpiexec -n 2 ./halo
      - mpiexec -n 2 python -c "from mpi4py import MPI; assert 'Weft' in MPI.Get_library_version()"
    requirements:
      run: [c-compiler, mpi4py, mpich]
    files:
      source: [examples/halo.c]

about:
  summary: MPI 5.0 library, launcher and UPC++ runtime
  license: BSD-3-Clause
  license_file: LICENSE
