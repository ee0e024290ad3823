#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include <absl/strings/str_cat.h>
#include <google/protobuf/text_format.h>

#include "lib/base/status.h"
#include "lib/base/text.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// The position of a protobuf message in a policy file. It builds errors that give a field's line
// and column.
class ConfigLocation {
 public:
  ConfigLocation(std::string file, const google::protobuf::TextFormat::ParseInfoTree& tree)
      : file_(std::move(file)), tree_(&tree), type_(v1::Policy::descriptor()) {}

  // `index` is -1 for a field that is not repeated.
  ConfigLocation Enter(const std::string& field, int index = -1) const {
    const google::protobuf::FieldDescriptor* descriptor = type_->FindFieldByName(field);
    ConfigLocation inner = *this;
    inner.tree_ = tree_ == nullptr ? nullptr : tree_->GetTreeForNested(descriptor, index);
    inner.type_ = descriptor->message_type();
    inner.path_ = path_ + field + ".";
    inner.start_ = Locate(field, index);
    return inner;
  }

  std::string Describe(const std::string& field, int index, absl::string_view problem) const {
    const google::protobuf::TextFormat::ParseLocation at = Locate(field, index);
    return absl::StrCat(file_, ":", at.line + 1, ":", at.column + 1, ": ", path_, field, ": ",
                        problem);
  }

  absl::Status Error(const std::string& field, int index, absl::string_view problem) const {
    return absl::InvalidArgumentError(Describe(field, index, problem));
  }

  // Checks each entry of a repeated field. `rule` completes the sentence "ENTRY ...".
  absl::Status Each(const std::string& field,
                    const google::protobuf::RepeatedPtrField<std::string>& entries,
                    const std::function<bool(const std::string&)>& is_valid,
                    absl::string_view rule) const {
    for (int i = 0; i < entries.size(); ++i) {
      if (!is_valid(entries[i])) return Error(field, i, absl::StrCat(Quote(entries[i]), " ", rule));
    }
    return absl::OkStatus();
  }

  // If `status` is an error, prefixes it with the field's location.
  absl::Status Check(const std::string& field, const absl::Status& status) const {
    return status.ok() ? status : Error(field, -1, status.message());
  }

  absl::Status Require(bool condition, const std::string& field, absl::string_view problem) const {
    return condition ? absl::OkStatus() : Error(field, -1, problem);
  }

 private:
  // An absent field is reported at the start of its message. The entries of a list in brackets
  // share one location, so a later one may have none of its own.
  google::protobuf::TextFormat::ParseLocation Locate(const std::string& field, int index) const {
    if (tree_ == nullptr) return start_;
    const google::protobuf::FieldDescriptor* descriptor = type_->FindFieldByName(field);
    const int first = descriptor->is_repeated() ? 0 : -1;
    for (int i = std::max(index, first); i >= first; --i) {
      if (const auto at = tree_->GetLocation(descriptor, i); at.line >= 0) return at;
    }
    return start_;
  }

  std::string file_;
  const google::protobuf::TextFormat::ParseInfoTree* tree_;
  const google::protobuf::Descriptor* type_;
  std::string path_;
  google::protobuf::TextFormat::ParseLocation start_{0, 0};
};

}  // namespace sandy::policy
