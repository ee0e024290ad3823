#pragma once

#include <string>
#include <vector>

#include "lib/masking/masker.h"
#include "lib/masking/value_masker.h"

namespace sandy::masking {

// The base class of the JSON, XML and CBOR maskers. It follows the nesting of named fields, and
// replaces single values. All other bytes go on as they came. A subclass reads the syntax. (The
// usual parsers would not do: they neither give each value's place in the input nor reach the speed
// of a download.)
class DocumentMasker : public Masker {
 public:
  static constexpr size_t kMaxValueBytes = 16 * kMiB;
  static constexpr size_t kMaxDepth = 512;

  absl::Status Add(absl::string_view piece, bool last, std::string& out) final;
  uint64_t count() const final { return values_.count(); }
  size_t held_bytes() const final { return buffer_.size(); }

  // After an error, appends the output up to the field that failed, and returns the remaining
  // input.
  std::string TakeUnread(std::string& out);

 protected:
  // `values` must outlive this. `outer` is for a document inside another's value.
  DocumentMasker(ValueMasker& values, const ValueMasker::Context& outer);

  // Reads whole tokens from the front of `input`, and calls the functions below for them.
  virtual absl::Status Read(absl::string_view& input, bool last) = 0;
  // The text of a value, given what lies between its delimiters.
  virtual absl::string_view Decode(absl::string_view raw, std::string& storage) const = 0;
  // What replaces a whole token.
  virtual std::string Encode(absl::string_view text) const = 0;

  // Names the next value or group. One with no name is an item of the list that it is in.
  void Name(absl::string_view name);
  void NoName();
  // For a name that may itself be a secret. Both arguments are parts of the input, as in Text.
  void MaskName(absl::string_view token, absl::string_view raw);

  absl::Status Open();
  void Close();
  // Whether the next value is an item of a list in which no number is a secret.
  bool IsPlainItem() const { return next_is_item_ && next_.field.kind <= NameKind::kUnknown; }
  size_t depth() const { return depth_; }

  // `raw` is the part of `token` that Decode takes.
  void Text(absl::string_view token, absl::string_view raw);
  void Number(absl::string_view token);

  // Keeps everything from `token` on buffered until the next value or group, for TakeUnread.
  void HoldFrom(absl::string_view token) { held_from_ = OffsetOf(token); }

 private:
  static constexpr size_t kNowhere = -1;

  // What is known about a value or a group from its own name and the enclosing names.
  struct Position {
    Field field;
    bool is_base64 = false;
    size_t holder = 0;  // The depth of the group that has the named field.
  };

  struct Group {
    Position position;
    std::string name;        // Only if the schema has rules.
    std::string pair_names;  // The values of its fields that name a pair, each ending in a NUL.
    std::optional<NameKind> kind_by_type;
    NameKind after_option = NameKind::kUnknown;  // In a list, for what follows "--password".
    std::string command;
    size_t cells = 0;
  };

  // Offsets count from the start of the body.
  struct TokenSpan {
    size_t token_begin;
    size_t token_end;
    size_t raw_begin;
    size_t raw_end;
  };

  // A pair's value may come before its name, so it is judged when the pair ends.
  struct PairValue {
    TokenSpan place;
    Position position;
  };

  struct Edit {
    size_t begin;
    size_t end;
    std::string text;
  };

  size_t OffsetOf(absl::string_view part) const {
    return dropped_ + (part.data() - buffer_.data());
  }
  TokenSpan TokenSpanOf(absl::string_view token, absl::string_view raw) const;
  void ApplySchema(absl::string_view name);
  void NoteName(absl::string_view raw, Group& pair);
  void NoteForPair(absl::string_view raw);
  void MaskListItem(const TokenSpan& place, absl::string_view raw);
  void Mask(const TokenSpan& place, const Position& position, absl::string_view command = {});
  NameKind KindOfPair(const Group& group);
  void SettlePairValues(size_t from_depth, bool may_wait);
  void PassOn(size_t end, std::string& out);

  ValueMasker& values_;
  Rules& rules_;
  std::string buffer_;
  size_t dropped_ = 0;  // How much came before the buffer.
  size_t read_ = 0;
  size_t held_from_ = kNowhere;

  std::vector<Group> groups_;  // Those past `depth_` are kept for their storage.
  size_t depth_ = 0;
  Position next_;
  std::string next_name_;
  bool next_is_item_ = true;
  std::vector<PairValue> pair_values_;
  std::vector<NameKind> columns_;
  std::vector<Edit> edits_;
  std::string storage_;
};

}  // namespace sandy::masking
