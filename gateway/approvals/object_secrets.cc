#include "gateway/approvals/object_secrets.h"

#include <ranges>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "gateway/filters/secret_scanner.h"
#include "lib/base/limits.h"
#include "lib/masking/json_masker.h"
#include "lib/masking/mask.h"
#include "lib/masking/mask_detector.h"

namespace sandy::gateway {
namespace {

constexpr absl::string_view kTagStart = "[masked:";
constexpr size_t kTaggedMaskBytes = kTagStart.size() + 9;
constexpr int kMaxEndsTried = 256;
constexpr int kMaxEditedValues = 64;  // Each takes two passes over its object.
constexpr size_t kMaxFieldBytes = 4 * kKiB;
constexpr size_t kMaxScannedSecretBytes = 64 * kKiB;
// A shorter secret would be found by chance within other words.
constexpr size_t kMinEmbeddedSecretBytes = 8;

std::string LeafText(const Json& value) {
  return value.is_string() ? value.get<std::string>() : FormatDocument(value);
}

// Lines `shown` up with `real`, to find the secret behind each mask. The tag confirms each.
std::map<std::string, std::string> SecretsBehind(absl::string_view shown, absl::string_view real,
                                                 absl::string_view tag_key) {
  std::map<std::string, std::string> secrets;
  for (size_t at = 0; (at = shown.find(kTagStart)) != shown.npos;) {
    if (!absl::ConsumePrefix(&real, shown.substr(0, at))) return {};
    const absl::string_view mask = shown.substr(at, kTaggedMaskBytes);
    shown.remove_prefix(at + mask.size());
    const absl::string_view after = shown.substr(0, shown.find(kTagStart));
    size_t end = shown.empty() ? real.size() : real.find(after, 1);
    for (int tried = 0; masking::TaggedMask(real.substr(0, end), tag_key) != mask; ++tried) {
      if (end >= real.size() || tried == kMaxEndsTried) return {};
      end = real.find(after, end + 1);
    }
    secrets.emplace(mask, real.substr(0, end));
    real = absl::ClippedSubstr(real, end);
  }
  if (shown != real) return {};
  return secrets;
}

}  // namespace

bool HasMask(absl::string_view text) { return masking::MaskDetector().Add(text); }

absl::StatusOr<Json> ObjectSecrets::Learn(const Json& object, absl::string_view root) {
  absl::StatusOr<Json> applied =
      ParseDocument(TextAt(object, {"metadata", "annotations", kLastApplied}));
  if (applied.ok()) RETURN_IF_ERROR(Add({*std::move(applied), true}, "").status());
  return Add({object, false}, root);
}

absl::StatusOr<Json> ObjectSecrets::Add(Source added, absl::string_view root) {
  const Source& source = sources_.emplace_back(std::move(added));
  const Json& document = source.document;
  ASSIGN_OR_RETURN(Json tagged, Mask(document, source.is_last_applied, /*with_tags=*/true));
  ASSIGN_OR_RETURN(const Json plain, Mask(document, source.is_last_applied, /*with_tags=*/false));
  VisitLeaves(tagged, [&](const std::string& field, const auto& at, const Json& shown) {
    if (!document.contains(at)) return;  // One of its keys is masked.
    const Json& real = document.at(at);
    if (real == shown) return void(visible_values_.insert(LeafText(real)));
    Hidden hidden = {&source, at, LeafText(real), LeafText(shown),
                     real.is_string() && plain.contains(at) && plain.at(at) != shown};
    hidden.secrets = SecretsBehind(hidden.shown, hidden.real, options_.tag_key);
    hidden_values_.insert(hidden.real);
    for (const auto& [mask, secret] : hidden.secrets) secrets_.insert(secret);
    if (hidden.secrets.empty() && field != kLastAppliedField) secrets_.insert(hidden.real);
    if (field.size() <= kMaxFieldBytes)
      hidden_.emplace(absl::StripPrefix(field, root), std::move(hidden));
  });
  return tagged;
}

// More is masked within an annotation, so a last-applied configuration is masked in its place.
absl::StatusOr<Json> ObjectSecrets::Mask(const Json& document, bool is_last_applied,
                                         bool with_tags) const {
  if (is_last_applied) {
    Json holder;
    holder["annotations"][kLastApplied] = FormatDocument(document);
    ASSIGN_OR_RETURN(const Json masked, Mask(holder, false, with_tags));
    return ParseDocument(TextAt(masked, {"annotations", kLastApplied}));
  }
  masking::ValueMasker values(
      rules_, {.fields = options_.fields, .tag_key = with_tags ? options_.tag_key : ""});
  std::string text;
  RETURN_IF_ERROR(masking::JsonMasker(values).Add(FormatDocument(document), /*last=*/true, text));
  // Two masked keys may have become one, which ParseDocument would refuse.
  return Json::parse(text, nullptr, /*allow_exceptions=*/false);
}

std::optional<std::string> ObjectSecrets::Restore(const std::string& field, const std::string& text,
                                                  bool in_last_applied) {
  std::vector<const Hidden*> candidates;
  const auto [first, last] = hidden_.equal_range(field);
  for (const auto& [name, hidden] : std::ranges::subrange(first, last)) {
    // What is masked only in the annotation could be read once it was in the object itself.
    if (!hidden.is_tagged || (hidden.source->is_last_applied && !in_last_applied)) continue;
    if (hidden.shown == text) return hidden.real;
    candidates.push_back(&hidden);
  }
  for (const Hidden* hidden : candidates) {
    if (std::optional<std::string> real = RestoreEdited(*hidden, text)) return real;
  }
  return std::nullopt;
}

std::optional<std::string> ObjectSecrets::RestoreEdited(const Hidden& hidden,
                                                        const std::string& text) {
  // Each mask may appear only as often as it did, so that the text cannot grow without bound.
  std::string written_over = text;
  for (const auto& [mask, secret] : hidden.secrets) {
    std::string before = hidden.shown;
    if (absl::StrReplaceAll({{mask, ""}}, &written_over) >
        absl::StrReplaceAll({{mask, ""}}, &before))
      return std::nullopt;
  }
  if (HasMask(written_over) || ++edits_ > kMaxEditedValues) return std::nullopt;
  const std::string real = absl::StrReplaceAll(text, hidden.secrets);
  const auto read_back = [&](const std::string& value) {
    Json document = hidden.source->document;
    document[hidden.at] = value;
    return Mask(document, hidden.source->is_last_applied, /*with_tags=*/true);
  };
  const absl::StatusOr<Json> with_secrets = read_back(real);
  return with_secrets.ok() && with_secrets == read_back(text) ? std::optional(real) : std::nullopt;
}

bool ObjectSecrets::StaysMasked(const Json& real, const Json& written) const {
  const absl::StatusOr<Json> masked = Mask(real, /*is_last_applied=*/true, /*with_tags=*/true);
  return masked.ok() && masked == Mask(written, /*is_last_applied=*/true, /*with_tags=*/true);
}

absl::StatusOr<Json> ObjectSecrets::MaskResult(absl::string_view text, uint64_t& count) const {
  ASSIGN_OR_RETURN(const Json real, ParseDocument(text));
  // Without tags, since the values may be the script's own guesses.
  ASSIGN_OR_RETURN(const Json masked, Mask(real, /*is_last_applied=*/false, /*with_tags=*/false));
  Json result = masked;
  VisitLeaves(masked, [&](const std::string& field, const auto& at, const Json& shown) {
    const Json& value = real.contains(at) ? real.at(at) : shown;
    const std::optional<std::string> concealed = Conceal(field, value, shown);
    if (concealed) result[at] = *concealed;
    if (concealed ? *concealed != LeafText(value) : shown != value) ++count;
  });
  return result;
}

// What to show in place of `masked`, if the rules alone are not enough.
std::optional<std::string> ObjectSecrets::Conceal(const std::string& field, const Json& real,
                                                  const Json& masked) const {
  const std::string text = LeafText(real);
  const auto [first, last] = hidden_.equal_range(field);
  for (const auto& [name, hidden] : std::ranges::subrange(first, last)) {
    if (!hidden.source->is_last_applied && (text == hidden.real || text == hidden.shown))
      return hidden.shown;
  }
  if (visible_values_.contains(text)) return std::nullopt;
  if (hidden_values_.contains(text)) return std::string(masking::kMask);
  if (!masked.is_string()) return std::nullopt;
  std::string shown = LeafText(masked);
  for (const std::string& secret : secrets_) {
    if (secret.size() >= kMinEmbeddedSecretBytes)
      absl::StrReplaceAll({{secret, masking::kMask}}, &shown);
  }
  return shown;
}

bool ObjectSecrets::Reveals(absl::string_view text) const {
  size_t bytes = 0;
  for (const std::string& secret : secrets_) {
    bytes += secret.size();
    if (bytes > kMaxScannedSecretBytes || absl::StrContains(text, secret)) return true;
  }
  return SecretScanner({secrets_.begin(), secrets_.end()}).Reveals(text);
}

}  // namespace sandy::gateway
