fabricvet_layer(campaign SOURCES campaign.cpp conductor.cpp quarantine.cpp resume.cpp retest.cpp sizing.cpp soak.cpp USES ports plan measure judge)
