fabricvet_layer(campaign SOURCES campaign.cpp conductor.cpp quarantine.cpp sizing.cpp USES ports plan measure judge)
