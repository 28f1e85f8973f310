tuned_layer(USES tuned_headers fmt::fmt-header-only Threads::Threads
            PRIVATE_USES tuned_kernel_templates nlohmann_json::nlohmann_json)
