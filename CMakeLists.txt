cmake_minimum_required(VERSION 3.24...4.1)
project(growelm LANGUAGES CXX)

option(GROWELM_WERROR "Treat compiler warnings as errors" OFF)
option(GROWELM_SANITIZE "Build with AddressSanitizer, UBSan and Eigen's assertions" OFF)
option(GROWELM_UNITY "Compile each part as one file: faster from scratch, slower after an edit" ON)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# -DEIGEN_DIR wins, then cpp/third_party/eigen, then the pinned build requirement. The result is
# not cached, because pip's build environment is new each time.
if(EIGEN_DIR)
  set(eigen_headers "${EIGEN_DIR}")
else()
  find_path(eigen_headers Eigen/Core NO_CACHE NO_DEFAULT_PATH
            PATHS "${PROJECT_SOURCE_DIR}/cpp/third_party/eigen")
  find_path(eigen_headers Eigen/Core NO_CACHE REQUIRED PATH_SUFFIXES eigency/eigen)
endif()
file(GLOB eigen_licences "${eigen_headers}/COPYING.*")
install(FILES ${eigen_licences} DESTINATION growelm/licenses/eigen)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE cpp)
target_include_directories(settings SYSTEM INTERFACE "${eigen_headers}")
target_link_libraries(settings INTERFACE Threads::Threads)
if(MSVC)
  target_compile_options(settings INTERFACE /utf-8 /bigobj /permissive-)
  target_compile_definitions(settings INTERFACE NOMINMAX)
else()
  # None of these changes a value's meaning, as -ffast-math would; they let loops be vectorised.
  target_compile_options(settings INTERFACE -fno-math-errno -fno-trapping-math -ffp-contract=fast
                         -Wall -Wextra -Wno-ignored-attributes $<$<BOOL:${GROWELM_WERROR}>:-Werror>)
endif()
if(GROWELM_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(settings INTERFACE ${sanitizers} -O1 -g1 -UNDEBUG)
  target_link_options(settings INTERFACE ${sanitizers})
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8
   AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  set(GROWELM_BUILDS baseline avx2 avx512 CACHE STRING "The SIMD builds to make")
else()
  set(GROWELM_BUILDS baseline CACHE STRING "The SIMD builds to make") # with NEON on 64-bit Arm
endif()
if(MSVC)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
else()
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mavx512f -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC's own AVX-512 headers set these off (its bug 105593).
  list(APPEND flags_avx512 -Wno-maybe-uninitialized -Wno-uninitialized)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/growelm/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "/cpu.cpp$")

foreach(build IN LISTS GROWELM_BUILDS)
  add_library(core_${build} OBJECT ${core_sources})
  target_link_libraries(core_${build} PUBLIC settings)
  target_compile_definitions(core_${build} PUBLIC GROWELM_SIMD=${build})
  target_compile_options(core_${build} PUBLIC ${flags_${build}})

  python_add_library(_${build} MODULE WITH_SOABI ${binding_sources})
  target_link_libraries(_${build} PRIVATE core_${build} pybind11::headers)
  target_compile_definitions(_${build} PRIVATE GROWELM_MODULE=_${build})
  if(NOT MSVC AND NOT GROWELM_SANITIZE)
    target_compile_options(_${build} PRIVATE -O2)
  endif()
  set_target_properties(core_${build} _${build} PROPERTIES
                        UNITY_BUILD ${GROWELM_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  install(TARGETS _${build} DESTINATION growelm/_core)
endforeach()

python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
target_link_libraries(_cpu PRIVATE settings)
install(TARGETS _cpu DESTINATION growelm/_core)
