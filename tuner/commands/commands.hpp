// Each command is in the file of its name. It prints its results on stdout, and throws if it fails.
#pragma once

#include "options.hpp"

namespace tuned::internal::tuner {

void calibrate(const Options& options);
void devices(const Options& options);
void probe(const Options& options);
void list(const Options& options);
void explain(const Options& options);
void merge(const Options& options);
void export_database(const Options& options);
void verify(const Options& options);
void prune(const Options& options);
void write_report(const Options& options);

}  // namespace tuned::internal::tuner
