# Two ways to compile the standard library's headers and templates less often. They are most of a source file's time.

# Sets `result` to one generated file for each folder of `ARGN`, which includes that folder's sources: a unity build.
# CMake's own UNITY_BUILD writes absolute paths, with which two checkouts could not share ccache's results.
# `root` holds the sources, and must be on the include path.
function(unity_sources result root)
  set(units)
  foreach(source ${ARGN})
    file(RELATIVE_PATH path ${root} ${source})
    get_filename_component(folder ${path} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${folder} unit)
    list(APPEND units ${unit})
    string(APPEND text_${unit} "#include \"${path}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  set(files)
  foreach(unit ${units})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/unity/${unit}.cpp CONTENT "${text_${unit}}")
    list(APPEND files ${PROJECT_BINARY_DIR}/unity/${unit}.cpp)
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# CMake would also name the header's source, by an absolute path that ccache hashes as it is.
set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)

function(precompile_standard_headers target)
  set(headers <algorithm> <array> <cmath> <memory> <optional> <span> <string> <variant> <vector>)
  target_precompile_headers(${target} PRIVATE ${headers})
  # A precompiled header holds the checkout's path, so ccache is given this file to hash in its place.
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum CONTENT "${headers}")
endfunction()
