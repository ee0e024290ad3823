// Digests each request and reply of a run, and appends them to the run's body file.
#pragma once

#include <optional>
#include <string>

#include "gateway/budget.h"
#include "gateway/limits.h"
#include "gateway/net/server_directory.h"
#include "gateway/recording/masked_request.h"
#include "lib/base/crypto.h"
#include "lib/evidence/body_file.h"

namespace sandy::gateway {

// What the exchanges of one run share.
struct RunRecording {
  // `body_file` is not valid if only digests are wanted.
  RunRecording(UniqueFd body_file, MemoryBudget& shared_bytes);

  std::optional<evidence::BodyWriter> bodies;
  // This is apart from the budget of held bodies, so that recording never fails a request.
  MemoryBudget reply_bytes;
};

// Records one exchange. Call the methods in the order given. Nothing here fails: a body that cannot
// be kept has only its digest.
class ExchangeRecorder {
 public:
  // `run` and `intent` must outlive this.
  ExchangeRecorder(RunRecording& run, Intent& intent) : run_(run), intent_(intent) {}

  // Adds the request's digest and subject to the intent, which must already have its target.
  void Describe(const AdmittedServer& site, const Head& head, BodyStart body,
                masking::Rules& rules);
  // As it is kept. Empty after KeepRequest.
  const std::string& request() const { return request_; }
  void KeepRequest(const Verdict& verdict);

  // These take the reply as the sandbox gets it, but for the framing of the connection.
  void AddHead(int status, const Headers& headers);
  void AddBody(absl::string_view piece);
  void AddWhole(Response reply, absl::string_view method);
  // Keeps as much of the reply as was added, and describes it in `completion`.
  void Finish(Completion& completion);

 private:
  void Drop(const char* why);
  std::string Keep(const std::string& sha256, absl::string_view content);

  RunRecording& run_;
  Intent& intent_;
  std::string request_;
  std::string not_kept_;
  std::string head_;
  std::optional<Sha256> body_hash_;
  std::optional<MemoryBudget> body_bytes_;
  std::string body_;
  std::optional<Response> error_;  // The start of a reply that may have an error code.
};

}  // namespace sandy::gateway
