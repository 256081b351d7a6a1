# Writes TO.c and TO.h, with one `struct redis_script script_NAME` for each FROM/NAME.lua.
# A line `--include PART` stands for FROM/parts/PART.lua. The whole scripts are left in TO/,
# where the line numbers in Redis's errors can be looked up.
cmake_minimum_required(VERSION 3.22)

set(header "#pragma once\n#include \"redis/client.h\"\n")
set(source "#include \"queue/scripts.h\"\n")
set(all "")

file(GLOB scripts ${FROM}/*.lua)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  file(READ ${script} text)
  string(REGEX MATCHALL "--include [a-z_]+\n" includes "${text}")
  foreach(line ${includes})
    string(REGEX REPLACE "--include ([a-z_]+)\n" "\\1" part "${line}")
    file(READ ${FROM}/parts/${part}.lua included)
    string(REPLACE "${line}" "${included}" text "${text}")
  endforeach()
  file(WRITE ${TO}/${name}.lua "${text}")

  string(SHA1 sha1 "${text}")
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND header "extern const struct redis_script script_${name};\n")
  string(APPEND source
    "const struct redis_script script_${name} = {\"${name}\", \"${sha1}\", \"${escaped}\"};\n")
  string(APPEND all "&script_${name}, ")
endforeach()

file(WRITE ${TO}.h "${header}extern const struct redis_script *const all_scripts[];\n")
file(WRITE ${TO}.c "${source}const struct redis_script *const all_scripts[] = {${all}0};\n")
