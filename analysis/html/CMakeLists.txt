include("${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")

fabricvet_layer(html SOURCES cases.cpp inventory.cpp page.cpp soak.cpp trend_page.cpp
  USES model compare history judge report LINKS nlohmann_json::nlohmann_json)
fabricvet_embed(fabricvet_html html/assets.hpp fabricvet::html::markup page/report.html)
fabricvet_embed(fabricvet_html html/assets.hpp fabricvet::html::style page/report.css)
# The scripts become one module, in this order.
fabricvet_embed(fabricvet_html html/assets.hpp fabricvet::html::script
  page/data.js page/dom.js page/colour.js page/chart.js page/map.js page/heat.js page/distributions.js page/sweeps.js
  page/soak.js page/baseline.js page/inventory.js page/findings.js page/main.js)
