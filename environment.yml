# The toolchain of scripts/release, which builds the wheel and the image's programs.
name: sortwire-release
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The sysroot sets the oldest glibc that the result runs on.
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  # The last CUDA 12 reaches Blackwell, and runs on drivers for both 12 and 13.
  - cuda-nvcc=12.9
  - cuda-cudart-static=12.9
  - cmake
  - ninja
  - patchelf
  - pkg-config
  - python=3.12
  - pip
  - wheel

  - libgrpc>=1.83
  - cli11
  - fmt
  - libboost-devel
  - libevent
  - libhwy
  - jemalloc
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - spdlog
  - zlib
  - zstd
  # This one is loaded into users' processes, and later builds need a newer libstdc++ than manylinux_2_28 has.
  - tbb-devel=2021.6
