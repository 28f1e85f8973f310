tuned_layer(USES tuned_core nlohmann_json::nlohmann_json)
