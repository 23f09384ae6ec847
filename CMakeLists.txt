cmake_minimum_required(VERSION 3.20)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(rsg VERSION ${version} LANGUAGES CXX)

option(RSG_PYTHON "Build the Python extension" OFF)
option(RSG_TESTS "Build the C++ tests" OFF)
option(RSG_BRIEF_TESTS "Leave out the slowest C++ tests, for emulators and sanitizers" OFF)
option(RSG_WERROR "Treat warnings as errors" OFF)
option(RSG_SANITIZE_EMULATOR "With the tests, build the emulated CUDA back end under sanitizers too" OFF)
set(RSG_KERNELS "avx2;avx512;neon" CACHE STRING "Instruction sets to build beside the baseline")
set(RSG_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for wherever nvcc is")

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "rsg needs GCC or Clang: its kernels use their vector extensions")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Most files take longer to read their headers than to compile, so a target's files are joined.
# To work on them, pass -DCMAKE_UNITY_BUILD=OFF.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Only the multiply-adds that we write are fused, so that inlining and tile shapes change no bits.
set(flags -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT APPLE)
  list(APPEND flags -fno-gnu-unique) # such symbols could not be hidden in librsg.a
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # There GCC spills wide vectors to a stack that it has not aligned for them (its bug 54412).
  list(APPEND flags -Wa,-muse-unaligned-vector-move)
endif()
if(RSG_WERROR)
  list(APPEND flags -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")

if(RSG_PYTHON) # the library goes inside the package
  set(CMAKE_INSTALL_LIBDIR rsgcore/lib)
  set(CMAKE_INSTALL_INCLUDEDIR rsgcore/include)
endif()
include(GNUInstallDirs)

include(cuda/toolkit.cmake)
add_subdirectory(cuda)
add_subdirectory(cpp)
if(RSG_PYTHON)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  add_subdirectory(python/bindings)
endif()
if(RSG_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  if(RSG_PYTHON)
    add_subdirectory(tests/emulator)
    add_subdirectory(tests/backends)
  endif()
endif()
