include("${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")

fabricvet_layer(html SOURCES cases.cpp checksum.cpp columns.cpp comparison.cpp fabric.cpp history.cpp inventory.cpp
  page.cpp soak.cpp standings.cpp trend_page.cpp verdict.cpp
  USES model cabling compare history judge report LINKS nlohmann_json::nlohmann_json OpenSSL::Crypto)
fabricvet_embed(fabricvet_html html/assets.hpp fabricvet::html::markup page/report.html)
fabricvet_embed(fabricvet_html html/assets.hpp fabricvet::html::style page/report.css)
# The scripts become one module, in this order.
fabricvet_embed(fabricvet_html html/assets.hpp fabricvet::html::script
  page/data.js page/dom.js page/chart.js page/colour.js page/figures.js page/findings.js page/summary.js page/map.js
  page/node.js page/fabric.js page/heat.js page/distributions.js page/comparison.js page/sweeps.js page/soak.js
  page/baseline.js page/inventory.js page/main.js)
