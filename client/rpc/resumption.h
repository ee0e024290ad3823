// sandyd closes a stream whose reader has stalled. These classes resume it where it broke off, so
// that the reader gets each part exactly once.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Drops the events that were already delivered, since attaching to a run replays it from its start.
class RunResumption {
 public:
  explicit RunResumption(std::function<void(const v1::RunEvent&)> listener)
      : listener_(std::move(listener)) {}

  // Passes on what is new.
  void Add(const v1::RunEvent& event);

  // Empty until the run is accepted.
  const std::string& run_id() const { return run_id_; }
  bool has_ended() const { return has_ended_; }

 private:
  const std::function<void(const v1::RunEvent&)> listener_;
  std::string run_id_;
  bool has_ended_ = false;
  uint64_t chunks_passed_ = 0;  // A replay has the same chunks.
  uint64_t chunks_in_stream_ = 0;
};

class AuditResumption {
 public:
  AuditResumption(v1::ListAuditRequest request,
                  std::function<void(const v1::AuditRecords&)> listener)
      : request_(std::move(request)), listener_(std::move(listener)) {}

  // Passes on what is new.
  void Add(const v1::AuditRecords& batch);

  // The request of the stream that comes next.
  v1::ListAuditRequest Resume();

  // False if the resumed stream never reached the last line already delivered, so that some lines
  // may be missing.
  bool has_caught_up() const { return !is_skipping_; }

 private:
  const v1::ListAuditRequest request_;
  const std::function<void(const v1::AuditRecords&)> listener_;
  uint64_t passed_ = 0;
  // Where to resume: the last valid record delivered, and how many damaged lines followed it.
  std::string last_record_;
  uint64_t damaged_since_ = 0;
  bool is_skipping_ = false;
  uint64_t damaged_to_skip_ = 0;
};

}  // namespace sandy::client
