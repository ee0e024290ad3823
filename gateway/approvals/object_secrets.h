#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "gateway/approvals/object_fields.h"
#include "lib/masking/document_options.h"
#include "lib/masking/rules.h"

namespace sandy::gateway {

bool HasMask(absl::string_view text);

// What masking hides in one Kubernetes object and in those that it owns, field by field. It lives
// for one request, and is never written anywhere.
class ObjectSecrets {
 public:
  // `options` are those for a read of the object. `rules` must outlive this.
  ObjectSecrets(masking::Rules& rules, masking::DocumentOptions options)
      : rules_(rules), options_(std::move(options)) {}

  // Gives the object as a script reads it. Its fields count without the start `root`, which is
  // ".data" for a ControllerRevision.
  absl::StatusOr<Json> Learn(const Json& object, absl::string_view root = "");

  // `text` with its real values, if that field has those very masks. The text around the masks may
  // differ, as long as reading it back would mask the values again.
  std::optional<std::string> Restore(const std::string& field, const std::string& text,
                                     bool in_last_applied);
  // Whether a script that read back `real`, as a last-applied configuration, would see no more than
  // it wrote.
  bool StaysMasked(const Json& real, const Json& written) const;

  // Masks the object that results from a write. A known secret stays hidden wherever the write has
  // moved it, and keeps its tag where it has stayed. Adds the number of masked values to `count`.
  absl::StatusOr<Json> MaskResult(absl::string_view text, uint64_t& count) const;

  // Whether a message may hold a known secret, or a piece of one.
  bool Reveals(absl::string_view text) const;

 private:
  struct Source {
    Json document;
    bool is_last_applied;
  };
  struct Hidden {
    const Source* source;
    Json::json_pointer at;
    std::string real;
    std::string shown;
    bool is_tagged;
    std::map<std::string, std::string> secrets;  // By their masks. Empty if they cannot be told.
  };

  absl::StatusOr<Json> Add(Source source, absl::string_view root);
  absl::StatusOr<Json> Mask(const Json& document, bool is_last_applied, bool with_tags) const;
  std::optional<std::string> RestoreEdited(const Hidden& hidden, const std::string& text);
  std::optional<std::string> Conceal(const std::string& field, const Json& real,
                                     const Json& masked) const;

  masking::Rules& rules_;
  const masking::DocumentOptions options_;
  std::list<Source> sources_;
  std::multimap<std::string, Hidden> hidden_;  // By field.
  std::set<std::string> hidden_values_;
  std::set<std::string> visible_values_;
  std::set<std::string> secrets_;
  int edits_ = 0;
};

}  // namespace sandy::gateway
