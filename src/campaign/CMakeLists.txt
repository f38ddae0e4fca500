fabricvet_layer(campaign SOURCES campaign.cpp sizing.cpp USES ports plan measure judge)
