# Builds the engine's four WebAssembly flavours. Run it through `npm run build`, which sets up Emscripten.
cmake_minimum_required(VERSION 3.20)
project(convlet LANGUAGES CXX)

if(NOT EMSCRIPTEN)
  message(FATAL_ERROR "The engine is compiled with Emscripten: run `npm run build`.")
endif()

option(CONVLET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(tools/build/compile-time.cmake)

# Sources

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS src/backend/simd/*.cpp)
file(GLOB_RECURSE probe_sources CONFIGURE_DEPENDS src/probe/*.cpp)
file(GLOB_RECURSE shaders CONFIGURE_DEPENDS shaders/*.glsl)
set(pool_source ${PROJECT_SOURCE_DIR}/src/backend/simd/thread_pool.cpp)
# Like src/backend/simd/routines, these only plan, or start kernels. They are part of the core.
set(planning_sources convolution.cpp grouped_run.cpp kernel_list.cpp memory.cpp simd_backend.cpp)
list(TRANSFORM planning_sources PREPEND ${PROJECT_SOURCE_DIR}/src/backend/simd/)
list(REMOVE_ITEM kernel_sources ${planning_sources})
# These cut work into blocks, and leave the inner loops to other files.
set(blocking_sources direct_convolution direct_filter_gradient matmul patches shards winograd_convolution
  winograd_filter_gradient)
list(TRANSFORM blocking_sources REPLACE .+ ${PROJECT_SOURCE_DIR}/src/backend/simd/\\0.cpp)
# These run over every pixel; the rest of the core runs once for each compiled plan.
set(per_pixel_sources train/augment.cpp train/batch.cpp runtime/image_resize.cpp)
list(TRANSFORM per_pixel_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
list(REMOVE_ITEM core_sources ${kernel_sources} ${probe_sources} ${per_pixel_sources})
list(REMOVE_ITEM kernel_sources ${pool_source})

# The list is a file of its own so that removing a shader also regenerates the source.
set(shader_list ${PROJECT_BINARY_DIR}/generated/shaders.txt)
set(shader_source ${PROJECT_BINARY_DIR}/generated/shader_source.cpp)
file(CONFIGURE OUTPUT ${shader_list} CONTENT "${shaders}")
list(GET CMAKE_CROSSCOMPILING_EMULATOR 0 node)
add_custom_command(
  OUTPUT ${shader_source}
  COMMAND ${node} ${PROJECT_SOURCE_DIR}/tools/build/embed-shaders.js ${PROJECT_SOURCE_DIR}/shaders ${shader_source}
  DEPENDS ${shaders} ${shader_list} tools/build/embed-shaders.js tools/build/shader-text.js
  COMMENT "Embedding shaders"
  VERBATIM)

# Compiling

include_directories(src)
include_directories(SYSTEM node_modules/protozero/include)
# Without contraction, a multiply and an add fuse only where a kernel asks for it.
add_compile_options(-msimd128 -fwasm-exceptions -ffp-contract=off)
add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers)

if(CONVLET_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  set(size_level -O1)
  set(speed_level -O1)
else()
  # Type information would only add to the download. Embind then tells types apart by addresses.
  add_compile_options(-fno-rtti)
  add_link_options(-fno-rtti)
  add_compile_definitions(NDEBUG EMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0)
  set(size_level -Oz)
  set(speed_level -O3)
  set_source_files_properties(${per_pixel_sources} PROPERTIES COMPILE_OPTIONS -O2)
  set_source_files_properties(${blocking_sources} PROPERTIES COMPILE_OPTIONS -Os SKIP_PRECOMPILE_HEADERS ON)
endif()

# An object file that was compiled for threads also links into a flavour without them, so the core is compiled once.
unity_sources(core_units ${PROJECT_SOURCE_DIR}/src ${core_sources})
add_library(core OBJECT EXCLUDE_FROM_ALL ${core_units} ${per_pixel_sources} ${shader_source})
target_compile_options(core PRIVATE ${size_level} -pthread)

unity_sources(probe_units ${PROJECT_SOURCE_DIR}/src ${probe_sources})
add_library(probe OBJECT EXCLUDE_FROM_ALL ${probe_units})
target_compile_options(probe PRIVATE ${size_level} -pthread)

# Kernels are compiled file by file, so that what is inlined into a hot loop does not depend on its neighbours.
foreach(instructions simd relaxed)
  add_library(kernels-${instructions} OBJECT EXCLUDE_FROM_ALL ${kernel_sources})
  target_compile_options(kernels-${instructions} PRIVATE ${speed_level} -pthread)
  precompile_standard_headers(kernels-${instructions})
endforeach()
target_compile_options(kernels-relaxed PRIVATE -mrelaxed-simd)

foreach(pool pool-threads pool-serial)
  add_library(${pool} OBJECT EXCLUDE_FROM_ALL ${pool_source})
  target_compile_options(${pool} PRIVATE ${speed_level})
endforeach()
target_compile_options(pool-threads PRIVATE -pthread)

# Linking

add_link_options(
  --no-entry -lembind -msimd128 -fwasm-exceptions -Wno-version-check
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker,node -sFILESYSTEM=0 -sWASM_BIGINT
  -sDYNAMIC_EXECUTION=0 -sEMBIND_AOT --js-library=${PROJECT_SOURCE_DIR}/src/bindings/unused_glue.js
  --js-library=${PROJECT_SOURCE_DIR}/src/bindings/names.js
  --js-library=${PROJECT_SOURCE_DIR}/src/bindings/routines.js
  -sMIN_WEBGL_VERSION=2 -sMAX_WEBGL_VERSION=2 -sGL_ENABLE_GET_PROC_ADDRESS=0
  -sGL_SUPPORT_AUTOMATIC_ENABLE_EXTENSIONS=0 -sGL_SUPPORT_SIMPLE_ENABLE_EXTENSIONS=0
  -sINCOMING_MODULE_JS_API=instantiateWasm,mainScriptUrlOrBlob
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB
  -sEXPORT_EXCEPTION_HANDLING_HELPERS)

# The pool starts its threads lazily and never waits for them, so Emscripten need not hold workers ready.
set(thread_link_options
  -pthread -Wno-pthreads-mem-growth -sPTHREAD_POOL_SIZE=0 -sPTHREAD_POOL_SIZE_STRICT=0
  -sDEFAULT_PTHREAD_STACK_SIZE=256KB --pre-js=${PROJECT_SOURCE_DIR}/src/bindings/node_worker.js)

# V8 swaps a function for its optimised code only between calls, so a micro-kernel must stay a function of its own.
# Binaryen would inline any function with one caller, whatever its attributes say.
set(release_link_options -O3 -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=20)
# Below -O2 Emscripten does not run Binaryen's optimiser, which is most of a link's time.
set(dev_link_options -O1 --profiling-funcs)

# After an optimised link, the functions are put in an order that gzips well.
execute_process(COMMAND ${EMSCRIPTEN_ROOT_PATH}/em-config${EMCC_SUFFIX} BINARYEN_ROOT
  OUTPUT_VARIABLE binaryen OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(reorder ${node} ${PROJECT_SOURCE_DIR}/tools/build/reorder-wasm.js ${binaryen}/bin/wasm-opt)

# Each flavour has the targets FLAVOUR-release and FLAVOUR-dev, which link the same object files. For tests,
# FLAVOUR-release-probe and FLAVOUR-dev-probe add src/probe to them.
foreach(flavour simd simd-threads relaxed relaxed-threads)
  set(kernels kernels-simd)
  set(pool pool-serial)
  set(link_options)
  set(runtime_methods specialHTMLTargets,HEAPU8,getExceptionMessage,decrementExceptionRefcount,stackSave,stackRestore)
  if(flavour MATCHES relaxed)
    set(kernels kernels-relaxed)
    list(APPEND link_options -mrelaxed-simd)
  endif()
  if(flavour MATCHES threads)
    set(pool pool-threads)
    list(APPEND link_options ${thread_link_options})
    string(APPEND runtime_methods ,PThread)
  endif()

  foreach(link release dev)
    foreach(variant ${link} ${link}-probe)
      add_executable(${flavour}-${variant} EXCLUDE_FROM_ALL
        $<TARGET_OBJECTS:core> $<TARGET_OBJECTS:${kernels}> $<TARGET_OBJECTS:${pool}>)
      target_link_options(${flavour}-${variant} PRIVATE
        ${link_options} ${${link}_link_options} -sEXPORTED_RUNTIME_METHODS=${runtime_methods})
      set_target_properties(${flavour}-${variant} PROPERTIES
        OUTPUT_NAME ${flavour}.engine RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${variant})
      if(link STREQUAL release)
        set(wasm ${PROJECT_BINARY_DIR}/${variant}/${flavour}.engine.wasm)
        add_custom_command(TARGET ${flavour}-${variant} POST_BUILD COMMAND ${reorder} ${wasm} VERBATIM)
      endif()
    endforeach()
    target_sources(${flavour}-${link}-probe PRIVATE $<TARGET_OBJECTS:probe>)
  endforeach()
endforeach()
