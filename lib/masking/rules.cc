#include "lib/masking/rules.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "lib/masking/word_set.h"

namespace sandy::masking {
namespace {

constexpr size_t kMaxKnownNameBytes = 256;
constexpr size_t kMinSecretKeyBytes = 20;

struct Vocabulary {
  WordSet names{
      "name key field parameterkey parametername outputkey optionname headername httpheadername "
      "tagkey attributename propertyname variable variablename"};
  WordSet values{
      "value values parametervalue outputvalue headervalue tagvalue attributevalue propertyvalue "
      "resolvedvalue defaultvalue default stringvalue beforevalue aftervalue s ss"};
  WordSet commands{"args arguments argv command cmd entrypoint"};
  WordSet config{
      "env environment variables environmentvariables runtimeenvironmentvariables stagevariables "
      "exportedenvironmentvariables containerenvironmentvariables parameters outputs exports "
      "optionsettings defaultarguments nonoverridablearguments arguments args command entrypoint "
      "userdata annotations customheaders options"};
  WordSet page_tokens{
      "nexttoken nextpagetoken pagetoken paginationtoken continuationtoken nextcontinuationtoken "
      "nextforwardtoken nextbackwardtoken nextmarker marker continue cursor nextcursor endcursor"};
};

Field::Role RoleOf(const Vocabulary& known, absl::string_view name) {
  using enum Field::Role;
  if (known.names.Has(name)) return kName;
  if (known.values.Has(name)) return kValue;
  if (known.commands.Has(name)) return kCommand;
  if (name == "type") return kType;
  if (name == "columndefinitions") return kColumns;
  return name == "cells" ? kCells : kNone;
}

bool MayBePageToken(NameKind kind, absl::string_view joined) {
  return (kind == NameKind::kPlain && absl::EndsWith(joined, "token")) ||
         absl::EndsWith(joined, "marker") || absl::EndsWith(joined, "iterator") ||
         absl::StartsWith(joined, "lastevaluated") || joined == "position";
}

}  // namespace

Field Rules::Describe(absl::string_view name) {
  Field field = {.kind = finder_.Classify(name),
                 .holds_marker = name.size() >= kMinSecretKeyBytes && finder_.HasMarker(name)};
  if (finder_.uses_names() && name.size() <= kMaxKnownNameBytes) {
    static const Vocabulary known;
    const std::string joined = absl::StrJoin(SplitWords(name), "");
    field.role = RoleOf(known, joined);
    field.is_config = known.config.Has(joined);
    // A name in the operator's secret_names is never treated as a page token.
    field.is_page_token = field.kind != NameKind::kAlways && known.page_tokens.Has(joined);
    field.may_be_page_token = field.kind != NameKind::kAlways && MayBePageToken(field.kind, joined);
  }
  return field;
}

}  // namespace sandy::masking
