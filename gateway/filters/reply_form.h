// What kind of body answers a request, as far as masking needs to know.
#pragma once

#include "gateway/http/message.h"
#include "lib/masking/document_options.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

struct ReplyForm {
  enum class Body {
    kDocument,     // An API's own JSON, XML or CBOR. If it cannot be read, it is refused.
    kEventStream,  // AWS's framing of a series of messages.
    kAnything,     // It is read as JSON for as long as it is JSON, and otherwise as text.
    kLog,          // Lines of text.
    kStoredFile,   // Clients may fetch it in ranges, so masks keep its length.
    kNoSecrets,    // It holds nothing that a user or a workload wrote.
  };

  Body body = Body::kAnything;
  std::span<const masking::FieldRule> fields;
  // For a list of one label's values from Prometheus or Loki: the label, which the reply leaves
  // out.
  std::string label;
  bool is_aws = false;
  // Whether masks in configuration fields may have tags (see TaggedMask). This is safe only if the
  // reply cannot echo any part of the request in such a field.
  bool may_tag = false;
};

ReplyForm FormOfReply(const Intent& intent);

// Changes what the request accepts, so that its reply can be read.
void AskForReadableReply(const Intent& intent, Headers& headers);

}  // namespace sandy::gateway
