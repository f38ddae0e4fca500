fabricvet_layer(measure USES ports LINKS Threads::Threads rt
  SOURCES clock_watch.cpp handover.cpp home.cpp host_buffer.cpp host_transfer.cpp mapping.cpp outcome.cpp pacing.cpp payload.cpp placement.cpp runner.cpp
          staging_ring.cpp team.cpp thread_transfer.cpp warm_up.cpp)
