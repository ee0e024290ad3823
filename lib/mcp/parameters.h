// A tool's parameters. One declaration gives both the schema and the checks, so the two cannot
// disagree. Schemas are fully typed, with no references or combinators: the only kind that every
// client accepts.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lib/base/status.h"
#include "lib/mcp/json_rpc.h"

namespace sandy::mcp {

struct Parameter {
  // kObjects is an array of kObject. kAnyObject has any members, and its value is its JSON text.
  enum class Type { kString, kInteger, kBoolean, kStrings, kObject, kObjects, kAnyObject };

  std::string name;
  Type type = Type::kString;
  std::string description;  // May be empty, if the name or the tool's description says enough.
  bool required = false;
  std::vector<std::string> choices;  // For kString and kStrings; empty allows any.
  uint64_t maximum = 0;              // For kInteger, whose minimum is zero.
  // For kObjects; and for kObject, where Arguments names each as "object.member".
  std::vector<Parameter> members;
};

Json InputSchema(const std::vector<Parameter>& parameters);

// A call's arguments, checked.
class Arguments {
 public:
  // `given` is an object or null. Clients often send numbers, booleans, arrays and objects as
  // strings; these are converted. A null counts as absent, and so does an empty string where it
  // could be no value. The error names each argument that is wrong.
  static absl::StatusOr<Arguments> Parse(const std::vector<Parameter>& parameters,
                                         const Json& given);

  bool Has(const std::string& name) const { return values_.contains(name); }
  std::optional<std::string> OptionalString(const std::string& name) const;

  // An absent argument is empty, zero or false.
  std::string String(const std::string& name) const { return Get<std::string>(name); }
  uint64_t Integer(const std::string& name) const { return Get<uint64_t>(name); }
  bool Boolean(const std::string& name) const { return Get<bool>(name); }
  std::vector<std::string> Strings(const std::string& name) const {
    return Get<std::vector<std::string>>(name);
  }
  std::vector<Arguments> Objects(const std::string& name) const {
    return Get<std::vector<Arguments>>(name);
  }

  using Value =
      std::variant<std::string, uint64_t, bool, std::vector<std::string>, std::vector<Arguments>>;

 private:
  void Read(const std::vector<Parameter>& parameters, const Json& given, const std::string& prefix,
            std::vector<std::string>& problems);
  void ReadObjects(const Parameter& parameter, const Json& list, const std::string& name,
                   std::vector<std::string>& problems);

  template <typename T>
  T Get(const std::string& name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? std::get<T>(found->second) : T();
  }

  std::string place_;  // What errors put before a name, such as "gather[2].".
  std::map<std::string, Value> values_;
};

}  // namespace sandy::mcp
