tuned_layer(USES tuned_core PRIVATE_USES nlohmann_json::nlohmann_json)
