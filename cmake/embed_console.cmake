# Writes TO, which defines console_files[] with an entry for each of FILES, named relative to FROM.
cmake_minimum_required(VERSION 3.22)

set(type.css "text/css; charset=utf-8")
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

set(source "#include \"console/files.h\"\nconst struct console_file console_files[] = {\n")
foreach(path ${FILES})
  get_filename_component(extension ${path} LAST_EXT)
  file(SIZE ${FROM}/${path} size)
  file(READ ${FROM}/${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND source "{\"${path}\", \"${type${extension}}\", \"${escaped}\", ${size}},\n")
endforeach()
file(WRITE ${TO} "${source}{0}};\n")
