// Names the values in a Kubernetes object by what they are, and not by where they happen to stand.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include <absl/strings/string_view.h>
#include <nlohmann/json.hpp>

#include "lib/base/status.h"

namespace sandy::gateway {

using Json = nlohmann::json;

inline constexpr const char* kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";
inline constexpr absl::string_view kLastAppliedField =
    R"(.metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"])";

// Refuses deep nesting, and a key that appears twice. An error quotes nothing of the text.
absl::StatusOr<Json> ParseDocument(absl::string_view text);

std::string FormatDocument(const Json& document);

// The member at the end of `keys`, or null.
const Json& MemberAt(const Json& document, std::initializer_list<const char*> keys);
// The same, or an empty text unless it is a string.
std::string TextAt(const Json& document, std::initializer_list<const char*> keys);

// `field` is such as `.spec.containers[name="web"].env[name="DB_PASSWORD"].value`. An item of a
// list goes by its name or key, and by its index only if it has neither. A string in a list goes by
// the option before it, as in `.args[after "--password"]`, and is otherwise `.args[]`.
using LeafVisitor =
    std::function<void(const std::string& field, const Json::json_pointer& at, const Json& value)>;

// Visits each value that is neither an object nor a list.
void VisitLeaves(const Json& document, const LeafVisitor& visit);

}  // namespace sandy::gateway
