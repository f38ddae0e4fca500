fabricvet_unit_test(campaign SOURCES soak_test.cpp campaign_test.cpp survival_test.cpp)
