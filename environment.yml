# All that a build needs, on any Linux with glibc 2.28 or later, and without root. See docs/install.md.
name: fftune
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Choose the major version of your PyTorch or CuPy: 13.0, or 12.9.
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcufft-dev

  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake
  - git
  - ninja
  - patchelf>=0.18
  - pkg-config

  - cli11
  - eigen
  - fftw
  # The builds numbered from 100 do not load ICU, which a wheel would have to carry.
  - libsqlite=*=*_10*
  - nlohmann_json
  - spdlog>=1.15
  - xxhash
  # Remove it to use your cluster's MPI, or none.
  - openmpi

  - python=3.12
  - pip
  # For the tests.
  - gmock
  - numpy
