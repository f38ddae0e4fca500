fabricvet_layer(report SOURCES csv.cpp figures.cpp headline.cpp summary.cpp tables.cpp text.cpp totals.cpp USES model)
