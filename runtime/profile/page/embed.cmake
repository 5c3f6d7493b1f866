# Turns the page's files into string literals for html.cpp. Each file has its own, since a compiler need not take a
# literal of more than 65,535 bytes.
set(scripts text elements profile view scope matches flame timeline table memory sheets map neighbours source traps page)
list(TRANSFORM scripts APPEND .js)

set(literals "")
foreach(name page.html page.css ${scripts})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${name})
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text)
  string(APPEND literals "R\"page(${text})page\",\n")
endforeach()

file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/page/profile_page.inc CONTENT "@literals@" @ONLY)
set_property(SOURCE profile/html.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/page)
