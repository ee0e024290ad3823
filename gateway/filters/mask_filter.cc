#include "gateway/filters/mask_filter.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "gateway/filters/event_stream_masker.h"
#include "lib/base/status.h"
#include "lib/masking/cbor_masker.h"
#include "lib/masking/json_masker.h"
#include "lib/masking/xml_masker.h"

namespace sandy::gateway {
namespace {

using Body = ReplyForm::Body;

// A page token is a field of the reply itself, which XML wraps in up to two elements.
constexpr size_t kPageTokenDepth = 1;
constexpr size_t kXmlPageTokenDepth = 2;

absl::Status Unreadable(absl::string_view why) {
  return absl::UnavailableError(
      absl::StrCat("its reply is withheld, as it cannot be searched for secrets: ", why));
}

}  // namespace

MaskFilter::MaskFilter(masking::Rules& rules, Settings settings)
    : rules_(rules), settings_(std::move(settings)) {
  if (settings_.form.body == Body::kStoredFile) UseFile();
  // Always text: one dumped payload must not make all the lines after it pass for binary.
  if (settings_.form.body == Body::kLog) {
    masker_ = std::make_unique<masking::TextMasker>(rules_.finder(), settings_.text);
  }
}

absl::Status MaskFilter::Apply(std::string& piece, bool last) {
  if (!masker_) {
    // The first non-blank byte selects the format. Leading whitespace is safe to pass on.
    const bool is_framed = settings_.form.body == Body::kEventStream;
    const auto first =
        is_framed ? piece.begin() : std::ranges::find_if_not(piece, absl::ascii_isspace);
    if (first == piece.end()) return absl::OkStatus();
    Choose(*first);
  }
  const bool is_strict = settings_.form.body == Body::kDocument;
  if (is_binary()) return absl::OkStatus();
  output_.clear();
  absl::Status status = masker_->Add(piece, last, output_);
  if (!status.ok() && !is_strict && document_ != nullptr) {
    const std::string unread = document_->TakeUnread(output_);
    UseFile();
    status = masker_->Add(unread, last, output_);
  }
  if (!status.ok()) return Unreadable(status.message());
  if (is_strict && is_binary()) return Unreadable("it is binary, where a document was expected");
  piece.swap(output_);
  return absl::OkStatus();
}

void MaskFilter::Choose(char first) {
  const ReplyForm& form = settings_.form;
  const bool is_xml = first == '<' && form.is_aws && form.body == Body::kDocument;
  const masking::NameKind of_label = rules_.finder().Classify(form.label);
  label_fields_ = {{{"", "data", of_label}, {"", "values", of_label}}};
  masking::ValueMasker& values = values_.emplace(
      rules_,
      masking::DocumentOptions{.fields = form.label.empty() ? form.fields : label_fields_,
                               .page_token_depth = !form.is_aws || form.body != Body::kDocument ? 0
                                                   : is_xml ? kXmlPageTokenDepth
                                                            : kPageTokenDepth,
                               .tag_key = form.may_tag ? settings_.tag_key : ""});
  if (form.body == Body::kEventStream) {
    masker_ = std::make_unique<EventStreamMasker>(values);
  } else if (settings_.media_type == "application/cbor" && form.is_aws) {
    UseDocument(std::make_unique<masking::CborMasker>(values));
  } else if (first == '{' || first == '[') {
    UseDocument(std::make_unique<masking::JsonMasker>(values));
  } else if (is_xml) {
    UseDocument(std::make_unique<masking::XmlMasker>(values));
  } else {
    UseFile();
  }
}

void MaskFilter::UseDocument(std::unique_ptr<masking::DocumentMasker> document) {
  document_ = document.get();
  masker_ = std::move(document);
}

void MaskFilter::UseFile() {
  masked_earlier_ = count();
  auto file = std::make_unique<masking::FileMasker>(rules_.finder(), settings_.text);
  if (settings_.file_start) file->SetFileStart(*settings_.file_start);
  document_ = nullptr;
  file_ = file.get();
  masker_ = std::move(file);
}

uint64_t MaskHeaders(masking::Rules& rules, const ReplyForm& form, Headers& headers) {
  masking::ValueMasker values(rules, {});
  Headers masked;
  for (const auto& [name, value] : headers) {
    const masking::Field field = rules.FieldNamed(name);
    masking::ValueMasker::Context context = {.kind = field.kind};
    // AWS's own tokens in headers are for paging. A cookie that a host sets for the script is the
    // script's own; where the gateway has added a credential, it is dropped before this.
    const bool is_metadata = absl::StartsWith(name, "x-amz-meta-");
    if ((form.is_aws && !is_metadata && field.may_be_page_token) || name == "set-cookie") {
      context.kind = masking::NameKind::kExempt;
    }
    const bool may_change = values.MayHoldSecret(value, context);
    masked.Add(name, may_change ? values.Mask(value, context).value_or(value) : value);
  }
  if (values.count() > 0) headers = std::move(masked);
  return values.count();
}

}  // namespace sandy::gateway
