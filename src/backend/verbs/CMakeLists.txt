fabricvet_layer(verbs SOURCES settings.cpp USES ports measure LINKS ${CMAKE_DL_LIBS})

if(VERBS_INCLUDE_DIR)
  target_sources(fabricvet_verbs PRIVATE api.cpp endpoint.cpp engine.cpp port.cpp transfer.cpp)
  target_include_directories(fabricvet_verbs SYSTEM PUBLIC "${VERBS_INCLUDE_DIR}")
else()
  target_sources(fabricvet_verbs PRIVATE engine_absent.cpp)
endif()
