cmake_minimum_required(VERSION 3.20)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(rsg VERSION ${version} LANGUAGES CXX)

option(RSG_PYTHON "Build the Python extension" OFF)
option(RSG_TESTS "Build the C++ tests" OFF)
option(RSG_WERROR "Treat warnings as errors" OFF)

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

# Only the multiply-adds that we write are fused, so that inlining and tile shapes change no bits.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT APPLE)
  add_compile_options(-fno-gnu-unique) # such symbols could not be hidden in librsg.a
endif()
if(RSG_WERROR)
  add_compile_options(-Werror)
endif()

if(RSG_PYTHON) # the library goes inside the package
  set(CMAKE_INSTALL_LIBDIR rsgcore/lib)
  set(CMAKE_INSTALL_INCLUDEDIR rsgcore/include)
endif()
include(GNUInstallDirs)

add_subdirectory(cpp)
if(RSG_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(RSG_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
