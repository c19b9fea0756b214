# Builds the ONNX fuzzer for this machine, with clang's libFuzzer. Run it through `npm run fuzz`.
cmake_minimum_required(VERSION 3.20)
project(convlet-fuzzer LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
include(${root}/tools/build/compile-time.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/graph/*.cpp ${root}/src/formats/*.cpp ${root}/src/passes/*.cpp)
foreach(name feed fixed_batch forward forward_analysis logits model_file network receptive_field)
  list(APPEND sources ${root}/src/runtime/${name}.cpp)
endforeach()
foreach(name integers memory_account reference/kernels)
  list(APPEND sources ${root}/src/backend/${name}.cpp)
endforeach()
unity_sources(units ${root}/src ${sources})

add_executable(onnx-fuzzer onnx_mutator.cpp onnx_target.cpp ${units})
target_include_directories(onnx-fuzzer PRIVATE ${root}/src)
target_include_directories(onnx-fuzzer SYSTEM PRIVATE ${root}/node_modules/protozero/include)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
# Tracing comparisons would take most of the time, and the addresses in them would make a seeded run vary.
target_compile_options(onnx-fuzzer PRIVATE -O1 -gline-tables-only ${sanitizers} -fno-sanitize-coverage=trace-cmp)
# The library's own checks see an index past a vector's size but within its capacity.
target_compile_definitions(onnx-fuzzer PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(onnx-fuzzer PRIVATE ${sanitizers})
