#pragma once

#include <array>
#include <limits>

#include <absl/synchronization/mutex.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy {

// A histogram of how long runs took. Thread-safe.
class Durations {
 public:
  void Add(double seconds) {
    const absl::MutexLock lock(&mutex_);
    sum_ += seconds;
    for (size_t i = 0; i < kBounds.size(); ++i) counts_[i] += seconds <= kBounds[i] ? 1 : 0;
  }

  void WriteTo(v1::Metric& metric) const {
    const absl::MutexLock lock(&mutex_);
    metric.add_samples()->set_value(sum_);
    for (size_t i = 0; i < kBounds.size(); ++i) {
      v1::Metric::Bucket& bucket = *metric.add_buckets();
      bucket.set_upper_bound(kBounds[i]);
      bucket.set_cumulative_count(counts_[i]);
    }
  }

 private:
  static constexpr std::array kBounds = {0.05,
                                         0.1,
                                         0.25,
                                         0.5,
                                         1.0,
                                         2.5,
                                         5.0,
                                         15.0,
                                         60.0,
                                         300.0,
                                         std::numeric_limits<double>::infinity()};

  mutable absl::Mutex mutex_;
  double sum_ ABSL_GUARDED_BY(mutex_) = 0;
  std::array<uint64_t, kBounds.size()> counts_ ABSL_GUARDED_BY(mutex_) = {};
};

}  // namespace sandy
