// Checks what a Sandy host has signed.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "sandy/v1/evidence.pb.h"

struct evp_pkey_st;

namespace sandy::evidence {

// A receipt as it was read. Nothing says yet that it is genuine.
struct SignedStatement {
  // DATA_LOSS unless `json` is a DSSE envelope with one signature, around a statement about one
  // file whose predicate has this type.
  static absl::StatusOr<SignedStatement> Parse(const std::string& json,
                                               absl::string_view predicate_type);

  const std::string& key_id() const { return envelope.signatures(0).keyid(); }
  const std::string& subject_sha256() const { return statement.subject(0).digest().at("sha256"); }

  v1::Envelope envelope;
  v1::Statement statement;
};

enum class Authenticity { kGenuine, kAltered, kUnknownKey };

class PublicKeys {
 public:
  // Takes one or more Ed25519 keys in PEM, as `sandyctl key show` prints them, and ignores the text
  // around them. INVALID_ARGUMENT if there is none.
  static absl::StatusOr<PublicKeys> Parse(absl::string_view text);

  Authenticity Check(const SignedStatement& signed_statement) const;
  // Whether any of the keys has signed this head of the audit log, which is "SEQ:HASH".
  bool HasSignedHead(absl::string_view head, absl::string_view signature) const;

  // The id of the key that came first.
  const std::string& first_id() const { return first_id_; }
  std::vector<std::string> ids() const;

 private:
  std::string first_id_;
  std::map<std::string, std::shared_ptr<evp_pkey_st>> keys_;  // By id.
};

// Reads JSON in Protobuf's standard mapping, and ignores fields that a later release has added.
absl::Status ParseJsonText(const std::string& json, google::protobuf::Message& message);

}  // namespace sandy::evidence
