// The evidence of one session or gather, wherever it is: with sandyd, or in an exported bundle.
#pragma once

#include <functional>
#include <string>

#include "client/evidence/keys.h"
#include "client/evidence/record.h"
#include "sandy/v1/evidence.pb.h"

namespace sandy::evidence {

// Everything that this returns matches a digest that leads back to contents(), or else the error is
// DATA_LOSS. So whoever trusts the contents can trust the rest. Not thread-safe.
class Source {
 public:
  using Run = v1::SessionContents::Run;
  // Where sandyd keeps a body. A bundle has all of them in one place.
  enum class Kind {
    kInput,     // The RunInputs, code, the clock, and a tool's arguments or result.
    kExchange,  // A network request, or a reply or its head.
  };

  virtual ~Source() = default;

  virtual const v1::SessionContents& contents() const = 0;

  // The methods below take one of the contents' runs that has a receipt.

  // The exact bytes of its receipt, and what they say. The signature is not checked.
  absl::StatusOr<std::string> ReadEnvelope(const Run& run);
  absl::StatusOr<SignedStatement> ReadReceipt(const Run& run);

  // Visits each of its audit records in order, in bounded memory. Their digest is known only at the
  // end, so nothing that was visited may be trusted unless this succeeds.
  using RecordVisitor = std::function<absl::Status(const std::string& line, const AuditRecord&)>;
  absl::Status ForEachRecord(const Run& run, const RecordVisitor& visit);

  // `sha256` comes from a record, or from the inputs. NOT_FOUND, with the reason if it is known, if
  // the body was not kept, has been removed, was left out, or is not the caller's to read.
  absl::StatusOr<std::string> ReadBody(const Run& run, Kind kind, const std::string& sha256);
  // `sha256` is the `inputsSha256` of the run's run_end record.
  absl::StatusOr<v1::RunInputs> ReadInputs(const Run& run, const std::string& sha256);

 protected:
  // These need check nothing.
  virtual absl::StatusOr<std::string> FetchEnvelope(const Run& run) = 0;
  // Passes on the text of records.jsonl, in pieces that may be cut anywhere.
  virtual absl::Status FetchRecords(const Run& run,
                                    const std::function<absl::Status(absl::string_view)>& take) = 0;
  virtual absl::StatusOr<std::string> FetchBody(const Run& run, Kind kind,
                                                const std::string& sha256) = 0;
};

// Explains a word of a record's `notKept`, as in "it is too large". An unknown word is quoted.
std::string ExplainNotKept(const std::string& word);

}  // namespace sandy::evidence
