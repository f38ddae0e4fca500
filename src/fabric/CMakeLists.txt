fabricvet_layer(fabric USES model input
  SOURCES description.cpp identity.cpp join.cpp rates.cpp switches.cpp
          formats/headings.cpp formats/iblinkinfo.cpp formats/ibnetdiscover.cpp formats/ibnetdiscover_ports.cpp
          formats/links.cpp formats/slurm.cpp formats/spreadsheet.cpp formats/switch_map.cpp formats/text.cpp
          formats/topo.cpp)
