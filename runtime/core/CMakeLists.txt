tuned_layer(USES tuned_headers tuned_fmt Threads::Threads
            PRIVATE_USES tuned_kernel_templates nlohmann_json::nlohmann_json)
