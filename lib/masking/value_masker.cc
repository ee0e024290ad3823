#include "lib/masking/value_masker.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/masking/bytes.h"
#include "lib/masking/columns.h"
#include "lib/masking/encoded.h"
#include "lib/masking/json_masker.h"
#include "lib/masking/mask.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

// A Helm release holds JSON in gzip, with files in base64 in that, which may be JSON again.
constexpr int kMaxDepth = 8;
constexpr size_t kShortestWithSecret = 6;  // "pwd=42"
constexpr size_t kShortestRandomValue = 20;

bool LooksLikeJson(absl::string_view value) {
  value = absl::StripAsciiWhitespace(value);
  return value.size() > 2 && ((value.front() == '{' && value.back() == '}') ||
                              (value.front() == '[' && value.back() == ']'));
}

}  // namespace

bool ValueMasker::MayHoldSecret(absl::string_view raw, const Context& context) const {
  if (context.kind == NameKind::kExempt) return false;
  if (context.kind > NameKind::kWeak || !context.command.empty()) return true;
  if (context.kind == NameKind::kWeak && LooksLikeKeyMaterial(raw)) return true;
  if (raw.size() < kShortestWithSecret) return false;
  if (split_key_.is_within_key() || rules_.finder().HasMarker(raw) || MayBePacked(raw)) return true;
  if (raw.size() < kShortestRandomValue) return false;
  // A random value has no marker. It may be the whole value, or stand on a line of its own.
  if (context.is_config && (LooksRandom(raw) || HasEither(raw, '\\', '='))) return true;
  return HasEither(raw, '\\', '\n') &&
         (absl::StrContains(raw, "\\n") || absl::StrContains(raw, '\n'));
}

std::optional<std::string> ValueMasker::Mask(absl::string_view value, const Context& context) {
  if (context.kind == NameKind::kExempt) return std::nullopt;
  if (depth_ == 0) inflatable_bytes_ = kMaxInflatedBytes;
  if (context.is_base64) {
    std::string bytes;
    if (!absl::Base64Unescape(value, &bytes)) bytes = std::string(value);
    Findings findings(bytes);
    if (FindNamedSecret(context.kind, bytes, findings)) {
      return absl::Base64Escape(MaskOf(bytes, context));
    }
    return MayBePacked(value) ? MaskPacked(value, context) : std::nullopt;
  }
  // A document under a secret name, such as a service account's key file, keeps its other fields.
  const bool is_opaque = context.kind == NameKind::kAlways || !LooksLikeJson(value);
  if (is_opaque && (context.kind > NameKind::kUnknown || context.is_config)) {
    Findings findings(value);
    // Base64 looks random, and may be a harmless text.
    const bool is_packed_text = context.kind <= NameKind::kWeak && MayBePacked(value) &&
                                value.size() > 4 * kShortestRandomValue;
    if (!is_packed_text && FindNamedSecret(context.kind, value, findings)) {
      rules_.finder().Find(findings);  // It may have taken only a part of the value.
      return Replace(std::move(findings), 0, context);
    }
  }
  return MaskInside(value, context);
}

std::optional<std::string> ValueMasker::MaskInside(absl::string_view value,
                                                   const Context& context) {
  const bool is_json = LooksLikeJson(value);
  if (!is_json && !MayBePacked(value)) return MaskText(value, context);
  // What is too deep to be searched cannot be passed on.
  if (depth_ == kMaxDepth) return MaskOf(value, context);
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };
  if (is_json) return MaskJson(value, context);
  // A token may happen to be text in base64, as a JWT's first part is.
  if (std::optional<std::string> masked = MaskPacked(value, context)) return masked;
  return MaskText(value, context);
}

std::optional<std::string> ValueMasker::MaskJson(absl::string_view value, const Context& context) {
  const uint64_t before = count_;
  std::string masked;
  if (JsonMasker(*this, context).Add(value, /*last=*/true, masked).ok()) {
    return count_ > before ? std::optional(std::move(masked)) : std::nullopt;
  }
  count_ = before;
  // It only looked like JSON.
  Findings findings(value);
  if (context.kind >= NameKind::kSecret && FindNamedSecret(context.kind, value, findings)) {
    return Replace(std::move(findings), 0, context);
  }
  return MaskText(value, context);
}

std::optional<std::string> ValueMasker::MaskPacked(absl::string_view value,
                                                   const Context& context) {
  absl::StatusOr<std::optional<Unpacked>> unpacked = Unpack(value, inflatable_bytes_);
  if (!unpacked.ok()) return absl::Base64Escape(MaskOf(value, context));
  if (!*unpacked) return std::nullopt;
  std::optional<std::string> masked =
      MaskInside((*unpacked)->text, {.is_config = context.is_config});
  if (!masked) return std::nullopt;
  (*unpacked)->text = *std::move(masked);
  return Pack(**unpacked);
}

std::optional<std::string> ValueMasker::MaskText(absl::string_view value, const Context& context) {
  const std::string line = context.command.empty() ? "" : absl::StrCat(context.command, " ", value);
  const size_t from = line.empty() ? 0 : line.size() - value.size();
  Findings findings(line.empty() ? value : line);
  rules_.finder().Find(findings);
  split_key_.Find(findings);
  if (absl::StrContains(value, '\n')) {
    ColumnFinder columns;
    columns.LookForHeader(findings.text(), rules_.finder());
    columns.Find(findings.text(), findings);
  }
  findings.RemoveIf([from](const Findings::Secret& secret) { return secret.begin < from; });
  if (findings.empty()) return std::nullopt;
  return Replace(std::move(findings), from, context);
}

std::string ValueMasker::Replace(Findings findings, size_t from, const Context& context) {
  const absl::string_view text = findings.text();
  std::string masked;
  for (const Findings::Secret& secret : std::move(findings).Sorted()) {
    const absl::string_view quote = secret.needs_quotes ? "\"" : "";
    absl::StrAppend(&masked, text.substr(from, secret.begin - from), quote,
                    MaskOf(text.substr(secret.begin, secret.end - secret.begin), context), quote);
    from = secret.end;
  }
  absl::StrAppend(&masked, text.substr(from));
  return masked;
}

std::string ValueMasker::MaskOf(absl::string_view secret, const Context& context) {
  ++count_;
  const bool tagged = context.is_config && !options_.tag_key.empty();
  return tagged ? TaggedMask(secret, options_.tag_key) : std::string(kMask);
}

Masked MaskWholeText(absl::string_view text, Rules& rules) {
  ValueMasker masker(rules, {});
  std::optional<std::string> masked = masker.Mask(text, {});
  return {masked ? *std::move(masked) : std::string(text), masker.count()};
}

}  // namespace sandy::masking
