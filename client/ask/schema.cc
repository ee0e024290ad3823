#include "client/ask/schema.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <set>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::ask {
namespace {

using UnorderedJson = nlohmann::json;  // The only kind that valijson takes.
using Adapter = valijson::adapters::NlohmannJsonAdapter;

constexpr size_t kMaxViolations = 8;
constexpr int kMaxDepth = 24;
constexpr size_t kMaxParts = 4000;
// The parts of the schema, times the values that each might be applied to.
constexpr size_t kMaxWork = 200'000;
constexpr size_t kPatternCost = 20;
constexpr size_t kMaxPatternBytes = 1000;
constexpr const char* kPatternKeyword = "linearPattern";

size_t CountValues(const UnorderedJson& value) {
  size_t count = 1;
  if (!value.is_structured()) return count;
  for (const UnorderedJson& inner : value) count += CountValues(inner);
  return count;
}

// Reduces a schema to a small one, with no references, that accepts at least everything that the
// original does. valijson would follow a cycle of references for ever, and std::regex can take for
// ever or overflow the stack. Keywords such as "not" are left out, because loosening their
// subschema would make the whole schema stricter.
class Reducer {
 public:
  Reducer(const UnorderedJson& root, size_t budget) : root_(root), budget_(budget) {}

  UnorderedJson Reduce(const UnorderedJson& schema, int depth) {
    UnorderedJson reduced = UnorderedJson::object();
    if (!Spend(1) || depth > kMaxDepth) return reduced;
    if (schema.is_boolean()) return schema;
    if (!schema.is_object()) return reduced;
    CopyAssertions(schema, reduced);
    CopyMembers(schema, depth + 1, reduced);
    CopyAlternatives(schema, depth + 1, reduced);
    if (const UnorderedJson& items = At(schema, "items");
        items.is_object() && !schema.contains("prefixItems")) {
      reduced["items"] = Reduce(items, depth + 1);
    }
    if (const UnorderedJson* target = Resolve(At(schema, "$ref"))) {
      reduced["allOf"].push_back(Reduce(*target, depth + 1));
    }
    return reduced;
  }

 private:
  static const UnorderedJson& At(const UnorderedJson& object, const char* key) {
    static const UnorderedJson absent;
    return object.contains(key) ? object.at(key) : absent;
  }

  // Once the budget is overdrawn, all the rest of the schema accepts anything.
  bool Spend(size_t cost) {
    const bool affordable = cost <= budget_;
    budget_ -= std::min(cost, budget_);
    return affordable;
  }

  const UnorderedJson* Resolve(const UnorderedJson& reference) const {
    if (!reference.is_string()) return nullptr;
    const auto& text = reference.get_ref<const std::string&>();
    if (text.size() > kMaxPatternBytes || (text != "#" && !absl::StartsWith(text, "#/"))) {
      return nullptr;
    }
    const UnorderedJson::json_pointer pointer(text.substr(1));
    return root_.contains(pointer) ? &root_.at(pointer) : nullptr;
  }

  void CopyAssertions(const UnorderedJson& schema, UnorderedJson& reduced) {
    for (const char* key : {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}) {
      if (At(schema, key).is_number()) reduced[key] = schema.at(key);
    }
    for (const char* key : {"minLength", "maxLength", "minItems", "maxItems"}) {
      if (At(schema, key).is_number_unsigned()) reduced[key] = schema.at(key);
    }
    for (const char* key : {"type", "enum", "const", "required"}) {
      const UnorderedJson& given = At(schema, key);
      // Draft 3 has "required": true in a property's own schema.
      const bool usable =
          !given.is_null() && !(given.is_boolean() && key == std::string("required"));
      if (usable && budget_ > 0 && Spend(given.dump().size() / 16)) reduced[key] = given;
    }
    if (const UnorderedJson& pattern = At(schema, "pattern");
        pattern.is_string() && pattern.get_ref<const std::string&>().size() <= kMaxPatternBytes &&
        Spend(kPatternCost)) {
      reduced[kPatternKeyword] = pattern;
    }
    // In draft 3 a type may be a schema, which would get past this class.
    if (const UnorderedJson& type = At(reduced, "type");
        type.is_structured() &&
        (type.is_object() || !std::ranges::all_of(type, &UnorderedJson::is_string))) {
      reduced.erase("type");
    }
  }

  void CopyMembers(const UnorderedJson& schema, int depth, UnorderedJson& reduced) {
    if (const UnorderedJson& properties = At(schema, "properties"); properties.is_object()) {
      for (const auto& member : properties.items()) {
        // If some properties are dropped, additionalProperties must be too, or it would apply to
        // them.
        if (!Spend(1 + member.key().size() / 16)) return;
        reduced["properties"][member.key()] = Reduce(member.value(), depth);
      }
    }
    if (schema.contains("additionalProperties") && !schema.contains("patternProperties")) {
      reduced["additionalProperties"] = Reduce(schema.at("additionalProperties"), depth);
    }
  }

  void CopyAlternatives(const UnorderedJson& schema, int depth, UnorderedJson& reduced) {
    for (const char* key : {"allOf", "anyOf", "oneOf"}) {
      const UnorderedJson& given = At(schema, key);
      if (!given.is_array() || given.empty() || !Spend(given.size())) continue;
      UnorderedJson parts = UnorderedJson::array();
      for (const UnorderedJson& part : given) parts.push_back(Reduce(part, depth));
      const char* combinator = key == std::string("allOf") ? "allOf" : "anyOf";
      reduced["allOf"].push_back(UnorderedJson::object({{combinator, std::move(parts)}}));
    }
  }

  const UnorderedJson& root_;
  size_t budget_;
};

// "pattern", in linear time. One that RE2 cannot read, as with a look-ahead, accepts anything.
class Pattern final : public valijson::constraints::PolyConstraint {
 public:
  explicit Pattern(const std::string& text) {
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(64 * kKiB);
    regex_ = std::make_shared<const RE2>(text, options);
  }

  bool validate(const valijson::adapters::Adapter& target, const std::vector<std::string>& context,
                valijson::ValidationResults* results) const override {
    if (!regex_->ok() || !target.isString() || RE2::PartialMatch(target.getString(), *regex_)) {
      return true;
    }
    if (results != nullptr) results->pushError(context, "Must match " + regex_->pattern());
    return false;
  }

 private:
  Constraint* cloneInto(void* place) const override { return new (place) Pattern(*this); }
  size_t sizeOf() const override { return sizeof(Pattern); }

  std::shared_ptr<const RE2> regex_;
};

struct PatternBuilder final : valijson::ConstraintBuilder {
  valijson::constraints::Constraint* make(const valijson::adapters::Adapter& text) const override {
    return std::make_unique<Pattern>(text.getString()).release();
  }
};

std::vector<std::string> Describe(const valijson::ValidationResults& results) {
  std::vector<std::string> violations;
  for (const valijson::ValidationResults::Error& error : results) {
    // These only repeat, for each enclosing schema, that something inside it failed.
    if (absl::StartsWith(error.description, "Failed to validate") ||
        absl::StartsWith(error.description, "Target value and comparison")) {
      continue;
    }
    const std::string violation =
        absl::StrCat("args", absl::StrJoin(error.context.begin() + 1, error.context.end(), ""),
                     ": ", error.description);
    violations.push_back(Printable(Utf8Prefix(violation, 300)));
    if (violations.size() == kMaxViolations) break;
  }
  if (violations.empty()) violations.emplace_back("args: the input schema does not allow them");
  return violations;
}

}  // namespace

std::vector<std::string> Violations(const client::Json& schema, const client::Json& value) {
  try {
    const UnorderedJson given = UnorderedJson::parse(client::DumpJson(schema));
    const UnorderedJson target = UnorderedJson::parse(client::DumpJson(value));
    const size_t budget = std::min(kMaxParts, kMaxWork / CountValues(target));
    const UnorderedJson reduced = Reducer(given, budget).Reduce(given, 0);

    valijson::SchemaParser parser;
    parser.addConstraintBuilder(kPatternKeyword, std::make_unique<PatternBuilder>().release());
    valijson::Schema parsed;
    parser.populateSchema(Adapter(reduced), parsed);
    valijson::ValidationResults results;
    if (valijson::Validator().validate(parsed, Adapter(target), &results)) return {};
    return Describe(results);
  } catch (const std::exception&) {
    return {};  // The schema is malformed.
  }
}

}  // namespace sandy::ask
