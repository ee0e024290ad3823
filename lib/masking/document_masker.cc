#include "lib/masking/document_masker.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/status.h"
#include "lib/masking/bytes.h"

namespace sandy::masking {
namespace {

using Role = Field::Role;

// How far after its value a pair's name may come.
constexpr size_t kMaxPairBytes = 1 * kMiB;
constexpr size_t kMaxNoteBytes = 512;
constexpr size_t kMaxColumns = 256;
constexpr size_t kMaxShortOptionBytes = 6;

}  // namespace

DocumentMasker::DocumentMasker(ValueMasker& values, const ValueMasker::Context& outer)
    : values_(values), rules_(values.rules()), groups_(1) {
  groups_[0].position.field = {.kind = std::max(outer.kind, NameKind::kUnknown),
                               .is_config = outer.is_config};
  NoName();
}

absl::Status DocumentMasker::Add(absl::string_view piece, bool last, std::string& out) {
  buffer_.append(piece.data(), piece.size());
  absl::string_view input = absl::string_view(buffer_).substr(read_ - dropped_);
  const absl::Status status = Read(input, last);
  read_ = OffsetOf(input);
  RETURN_IF_ERROR(status);
  if (last && (depth_ > 0 || !input.empty())) return absl::DataLossError("it is cut short");
  if (read_ - std::min(read_, held_from_) + input.size() > kMaxValueBytes) {
    return absl::DataLossError(
        absl::StrCat("it has a value of over ", kMaxValueBytes / kMiB, " MiB"));
  }
  if (!pair_values_.empty() &&
      (last || read_ - pair_values_[0].place.token_begin > kMaxPairBytes)) {
    SettlePairValues(0, /*may_wait=*/false);
  }
  const size_t waiting = pair_values_.empty() ? kNowhere : pair_values_[0].place.token_begin;
  PassOn(last ? read_ : std::min({read_, held_from_, waiting}), out);
  return absl::OkStatus();
}

std::string DocumentMasker::TakeUnread(std::string& out) {
  SettlePairValues(0, /*may_wait=*/false);
  PassOn(std::min(read_, held_from_), out);
  return std::move(buffer_);
}

void DocumentMasker::PassOn(size_t end, std::string& out) {
  std::ranges::sort(edits_, {}, &Edit::begin);
  size_t at = dropped_;
  auto edit = edits_.begin();
  for (; edit != edits_.end() && edit->end <= end; ++edit) {
    out.append(buffer_, at - dropped_, edit->begin - at).append(edit->text);
    at = edit->end;
  }
  edits_.erase(edits_.begin(), edit);
  out.append(buffer_, at - dropped_, end - at);
  buffer_.erase(0, end - dropped_);
  dropped_ = end;
}

void DocumentMasker::Name(absl::string_view name) {
  const Field& outer = groups_[depth_].position.field;
  next_.field = rules_.FieldNamed(name);
  next_.is_base64 = false;
  next_.holder = depth_;
  next_is_item_ = false;
  Field& field = next_.field;
  if (outer.is_config) field.is_config = true;
  const bool at_top = depth_ <= values_.options().page_token_depth && !values_.is_nested();
  if (outer.kind == NameKind::kExempt || outer.kind == NameKind::kAlways) {
    field.kind = outer.kind;
    field.role = Role::kNone;
  } else if (!field.is_config && (field.is_page_token || (at_top && field.may_be_page_token))) {
    field.kind = NameKind::kExempt;
  } else if (field.role == Role::kName) {
    // To AWS, "Key" is the name of an object or a tag, unless it is within something secret.
    if (field.kind == NameKind::kWeak && outer.kind < NameKind::kWeak && !field.is_config &&
        values_.options().is_aws()) {
      field.kind = NameKind::kPlain;
    }
  } else if (outer.kind >= NameKind::kWeak && field.kind == NameKind::kUnknown &&
             field.role == Role::kNone) {
    // Its own name says nothing, as in {"passwords": {"ada": "..."}}.
    field.kind = outer.kind == NameKind::kPassword ? NameKind::kLikely : NameKind::kWeak;
  }
  if (!values_.options().fields.empty()) ApplySchema(name);
}

void DocumentMasker::ApplySchema(absl::string_view name) {
  next_name_.assign(name.data(), name.size());
  for (const FieldRule& rule : values_.options().fields) {
    if ((!rule.name.empty() && rule.name != name) ||
        (!rule.parent.empty() && rule.parent != groups_[depth_].name)) {
      continue;
    }
    if (rule.kind != NameKind::kUnknown) next_.field.kind = rule.kind;
    next_.field.is_config |= rule.is_config;
    next_.is_base64 |= rule.is_base64;
  }
}

void DocumentMasker::NoName() {
  next_ = groups_[depth_].position;
  next_is_item_ = true;
}

void DocumentMasker::MaskName(absl::string_view token, absl::string_view raw) {
  if (next_.field.holds_marker && next_.field.kind != NameKind::kExempt) {
    Mask(TokenSpanOf(token, raw), {.field = {.kind = NameKind::kPlain}});
  }
}

absl::Status DocumentMasker::Open() {
  if (depth_ == kMaxDepth) return absl::DataLossError("it is nested too deeply");
  if (++depth_ == groups_.size()) groups_.emplace_back();
  Group& group = groups_[depth_];
  group.position = next_;
  // A list in a list of values is a series of samples, and no pair's value.
  if (next_is_item_ && next_.field.role == Role::kValue) group.position.field.role = Role::kNone;
  if (!values_.options().fields.empty()) {
    group.name = next_is_item_ ? groups_[depth_ - 1].name : next_name_;
  }
  group.pair_names.clear();
  group.kind_by_type.reset();
  group.after_option = NameKind::kUnknown;
  group.command.clear();
  group.cells = 0;
  if (next_.field.role == Role::kColumns && !next_is_item_) columns_.clear();
  held_from_ = kNowhere;
  return absl::OkStatus();
}

void DocumentMasker::Close() {
  if (!pair_values_.empty()) SettlePairValues(depth_, /*may_wait=*/true);
  const Group& group = groups_[depth_--];
  if (group.position.field.role == Role::kColumns && !group.pair_names.empty() &&
      columns_.size() < kMaxColumns) {
    columns_.push_back(KindOfPair(group));
  }
}

DocumentMasker::TokenSpan DocumentMasker::TokenSpanOf(absl::string_view token,
                                                      absl::string_view raw) const {
  return {OffsetOf(token), OffsetOf(token) + token.size(), OffsetOf(raw),
          OffsetOf(raw) + raw.size()};
}

void DocumentMasker::Text(absl::string_view token, absl::string_view raw) {
  held_from_ = kNowhere;
  const TokenSpan place = TokenSpanOf(token, raw);
  if (next_.field.role == Role::kValue) {
    // DynamoDB wraps each value, and so a pair's name too: {"name": {"S": "password"}}.
    const Position& outer = groups_[depth_].position;
    if (outer.field.role == Role::kName) NoteName(raw, groups_[outer.holder]);
    return pair_values_.push_back({place, next_});
  }
  if (next_is_item_) return MaskListItem(place, raw);
  if (next_.field.role == Role::kName || next_.field.role == Role::kType) NoteForPair(raw);
  Mask(place, next_);
}

void DocumentMasker::Number(absl::string_view token) {
  held_from_ = kNowhere;
  if (next_.field.role == Role::kCells) ++groups_[depth_].cells;
  if (next_.field.kind >= NameKind::kPassword && absl::ascii_isdigit(token[0])) {
    Mask(TokenSpanOf(token, token), next_);
  }
}

void DocumentMasker::NoteName(absl::string_view raw, Group& pair) {
  if (pair.pair_names.size() + raw.size() > kMaxNoteBytes) return;
  const absl::string_view name = Decode(raw, storage_);
  pair.pair_names.append(name.data(), name.size()).push_back('\0');
}

void DocumentMasker::NoteForPair(absl::string_view raw) {
  Group& group = groups_[depth_];
  if (next_.field.role == Role::kName) {
    NoteName(raw, group);
  } else if (raw == "SecureString") {
    group.kind_by_type = NameKind::kAlways;
  } else if (raw == "PARAMETER_STORE" || raw == "SECRETS_MANAGER") {
    group.kind_by_type = NameKind::kPlain;  // The value says where the secret is kept.
  }
}

void DocumentMasker::MaskListItem(const TokenSpan& place, absl::string_view raw) {
  Group& list = groups_[depth_];
  Position position = next_;
  NameKind& kind = position.field.kind;
  if (kind == NameKind::kExempt) return;
  if (position.field.role == Role::kCells) {
    if (list.cells < columns_.size()) kind = std::max(kind, columns_[list.cells]);
    ++list.cells;
  }
  const bool is_option = absl::StartsWith(raw, "-");
  const NameKind after_option = std::exchange(list.after_option, NameKind::kUnknown);
  if (!is_option && after_option != NameKind::kUnknown) kind = after_option;
  if (is_option) {
    const NameKind of_option = rules_.finder().Classify(raw.substr(0, raw.find('=')));
    if (!absl::StrContains(raw, '=')) list.after_option = of_option;
    // An option such as "--client-id=..." marks its value as harmless, however random it looks.
    if (kind == NameKind::kUnknown && of_option == NameKind::kPlain) kind = of_option;
  }
  if (position.field.role != Role::kCommand) return Mask(place, position);

  // An option such as "-p" means a password only to some programs.
  std::string& command = groups_[position.holder].command;
  const absl::string_view previous = absl::string_view(command).substr(command.rfind(' ') + 1);
  const bool needs_command =
      absl::StartsWith(raw, "-p") ||
      (absl::StartsWith(previous, "-") && previous.size() <= kMaxShortOptionBytes);
  Mask(place, position, needs_command ? absl::string_view(command) : absl::string_view());
  if (command.size() + raw.size() < kMaxNoteBytes) absl::StrAppend(&command, " ", raw);
}

void DocumentMasker::Mask(const TokenSpan& place, const Position& position,
                          absl::string_view command) {
  const ValueMasker::Context context = {.kind = position.field.kind,
                                        .is_config = position.field.is_config,
                                        .is_base64 = position.is_base64,
                                        .command = command};
  const absl::string_view raw(buffer_.data() + (place.raw_begin - dropped_),
                              place.raw_end - place.raw_begin);
  if (!values_.MayHoldSecret(raw, context)) return;
  if (const std::optional<std::string> masked = values_.Mask(Decode(raw, storage_), context)) {
    edits_.push_back({place.token_begin, place.token_end, Encode(*masked)});
  }
}

NameKind DocumentMasker::KindOfPair(const Group& group) {
  const NameKind outer = group.position.field.kind;
  if (group.pair_names.empty()) return outer;
  NameKind kind = NameKind::kExempt;
  for (absl::string_view names = group.pair_names; !names.empty();) {
    const size_t size = FindEither(names, 0, '\0', '\0');
    kind = std::max(kind, rules_.finder().Classify(names.substr(0, size)));
    names.remove_prefix(size + 1);
  }
  if (kind == NameKind::kExempt) return kind;
  if (group.kind_by_type && kind != NameKind::kAlways) return *group.kind_by_type;
  return std::max({kind, NameKind::kPlain, outer >= NameKind::kLikely ? outer : NameKind::kPlain});
}

void DocumentMasker::SettlePairValues(size_t from_depth, bool may_wait) {
  // A pair's values come after those of the pairs around it.
  auto first = pair_values_.end();
  while (first != pair_values_.begin() && (first - 1)->position.holder >= from_depth) --first;
  if (first == pair_values_.end()) return;
  // In {"key": "password", "value": {"stringValue": "..."}}, the name is one level up.
  const Group& closing = groups_[from_depth];
  if (may_wait && closing.pair_names.empty() && closing.position.field.role == Role::kValue) {
    for (auto value = first; value != pair_values_.end(); ++value) {
      value->position.holder = closing.position.holder;
    }
    return;
  }
  size_t holder = kNowhere;
  NameKind of_pair = NameKind::kUnknown;
  for (auto value = first; value != pair_values_.end(); ++value) {
    if (holder != value->position.holder) of_pair = KindOfPair(groups_[value->position.holder]);
    holder = value->position.holder;
    NameKind& kind = value->position.field.kind;
    // The schema may have given the field a kind of its own.
    kind = kind > NameKind::kUnknown && of_pair != NameKind::kExempt ? std::max(kind, of_pair)
                                                                     : of_pair;
    Mask(value->place, value->position);
  }
  pair_values_.erase(first, pair_values_.end());
}

}  // namespace sandy::masking
