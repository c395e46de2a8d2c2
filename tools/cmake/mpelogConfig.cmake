# find_package(mpelog [COMPONENTS mpelog reader slog]) gives these targets:
#
#   mpelog::mpelog   the logging library for the project's MPI, and that MPI
#   mpelog::reader   mpelog.h, with no MPI
#   mpelog::slog     slog.h, with no MPI
#   mpelog::tool     the mpelog program
#
# Each library also comes as NAME_static. Set MPELOG_MPI to choose among the installed builds by
# name; mpelog_MPI tells which was taken.
if(CMAKE_VERSION VERSION_LESS 3.13)
  set(mpelog_FOUND FALSE)
  set(mpelog_NOT_FOUND_MESSAGE "mpelog needs CMake 3.13 or later.")
  return()
endif()
cmake_policy(VERSION 3.13...3.25)

include("${CMAKE_CURRENT_LIST_DIR}/mpelogChooseMpi.cmake")

function(_mpelog_add_library name prefix libraries)
  add_library(mpelog::${name} INTERFACE IMPORTED)
  set_target_properties(mpelog::${name} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_LINK_LIBRARIES "${libraries}")
endfunction()

# The anchor keeps the library under --as-needed. Both are link options as well, as those come
# before every library: a program that names MPI first would otherwise run untraced.
function(_mpelog_add_logging name prefix library others)
  set(files "${prefix}/lib/libmpelog-anchor.o" "${prefix}/lib/${library}")
  _mpelog_add_library(${name} "${prefix}" "${files};${others}")
  set_property(TARGET mpelog::${name} PROPERTY INTERFACE_LINK_OPTIONS "${files}")
  if(IS_DIRECTORY "${prefix}/include/mpelog")
    set_property(TARGET mpelog::${name} APPEND PROPERTY
      INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include/mpelog")
  endif()
endfunction()

function(_mpelog_find directory)
  get_filename_component(directory "${directory}" REALPATH)
  get_filename_component(prefix "${directory}/../../.." ABSOLUTE)
  if(NOT TARGET mpelog::tool)
    add_executable(mpelog::tool IMPORTED)
    set_property(TARGET mpelog::tool PROPERTY IMPORTED_LOCATION "${prefix}/bin/mpelog")
    _mpelog_add_library(reader "${prefix}" "${prefix}/lib/libmpelog-reader.so.@ABI@")
    _mpelog_add_library(reader_static "${prefix}" "${prefix}/lib/libmpelog-reader.a;dl;pthread")
    _mpelog_add_library(slog "${prefix}" "${prefix}/lib/libslog.so.@ABI@")
    _mpelog_add_library(slog_static "${prefix}" "${prefix}/lib/libslog.a;dl;pthread")
  endif()

  set(problem "")
  if(NOT TARGET mpelog::mpelog
     AND (NOT mpelog_FIND_COMPONENTS OR "mpelog" IN_LIST mpelog_FIND_COMPONENTS))
    _mpelog_choose_mpi("${directory}" build mpi_targets problem)
    if(NOT problem)
      _mpelog_add_logging(mpelog "${prefix}" "libmpelog-${build}.so.@ABI@" "${mpi_targets}")
      _mpelog_add_logging(mpelog_static "${prefix}" "libmpelog-${build}-objects.a"
        "${mpi_targets};dl;pthread")
      set(mpelog_MPI "${build}" PARENT_SCOPE)
    elseif(NOT mpelog_FIND_QUIETLY AND NOT mpelog_FIND_REQUIRED_mpelog)
      message(STATUS "There is no target mpelog::mpelog. ${problem}")
    endif()
  endif()

  foreach(component IN ITEMS mpelog reader slog LISTS mpelog_FIND_COMPONENTS)
    if(TARGET mpelog::${component})
      set(mpelog_${component}_FOUND TRUE PARENT_SCOPE)
      continue()
    endif()
    set(mpelog_${component}_FOUND FALSE PARENT_SCOPE)
    if(mpelog_FIND_REQUIRED_${component})
      if(NOT component STREQUAL "mpelog")
        set(problem "${component} is no component; they are mpelog, reader and slog.")
      endif()
      set(mpelog_FOUND FALSE PARENT_SCOPE)
      set(mpelog_NOT_FOUND_MESSAGE "${problem}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

_mpelog_find("${CMAKE_CURRENT_LIST_DIR}")
