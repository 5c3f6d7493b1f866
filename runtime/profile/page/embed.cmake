# Puts the page's style and scripts into its HTML, and the whole into a string literal for html.cpp.
file(GLOB parts ${CMAKE_CURRENT_LIST_DIR}/*.html ${CMAKE_CURRENT_LIST_DIR}/*.css ${CMAKE_CURRENT_LIST_DIR}/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})

file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css style)
string(REPLACE "/*style*/" "${style}" page "${page}")
foreach(name profile flame timeline table page)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.js script)
  string(APPEND scripts "${script}")
endforeach()
string(REPLACE "/*scripts*/" "${scripts}" page "${page}")

file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/page/profile_page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
set_property(SOURCE profile/html.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/page)
