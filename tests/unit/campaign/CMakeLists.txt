fabricvet_unit_test(campaign SOURCES campaign_test.cpp)
