#include "gateway/recording/about.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "gateway/aws/documents.h"
#include "gateway/aws/parameters.h"
#include "gateway/recording/parameter_key.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxSubjects = 6;
constexpr size_t kMaxAboutBytes = 300;

// These are endings of names as FieldName gives them, in the singular.
// clang-format off
constexpr auto kAwsSubjects = std::to_array<absl::string_view>({
    "name", "id", "arn", "identifier", "queueurl", "bucket", "prefix", "path", "namespace", "cluster",
    "service", "task", "taskdefinition", "family", "instance", "resource", "query", "querystring",
    "pattern", "expression"});
// clang-format on
constexpr auto kKubernetesSubjects = std::to_array<absl::string_view>({"selector", "container"});
// Another host's parameters could mean anything, so only those of query languages are taken.
constexpr auto kQuerySubjects = std::to_array<absl::string_view>({"query", "match", "expr"});

bool EndsInOneOf(absl::string_view name, std::span<const absl::string_view> endings) {
  absl::ConsumeSuffix(&name, "s");
  return std::ranges::any_of(endings,
                             [name](absl::string_view end) { return absl::EndsWith(name, end); });
}

// `parent` is the name of what holds the parameter, and `name` its own.
bool IsAwsSubject(absl::string_view parent, absl::string_view name) {
  if (name == "value" || name == "values") {
    return absl::StrContains(parent, "filter") || absl::StrContains(parent, "dimension");
  }
  // The SDK's own "x-id" repeats the operation, and the others label a part of the request.
  if (name == "xid" || (name == "id" && !parent.empty()) || name == "rolesessionname") return false;
  return EndsInOneOf(name, kAwsSubjects);
}

class Subjects {
 public:
  explicit Subjects(const Intent& intent) : intent_(intent) {}

  void Add(absl::string_view value) {
    std::string text(Utf8Prefix(value, 2 * kMaxAboutBytes));
    absl::RemoveExtraAsciiWhitespace(&text);
    std::ranges::replace_if(text, absl::ascii_isspace, ' ');
    if (text.empty() || std::ranges::count(values_, text) > 0) return;
    has_more_ = values_.size() == kMaxSubjects;
    if (!has_more_) values_.push_back(std::move(text));
  }

  void AddParameters(const Query& parameters) {
    for (const auto& [key, value] : parameters) {
      const ParameterKey parts = SplitParameterKey(key);
      AddNamed(FieldName(parts.parent), FieldName(parts.name), value);
    }
  }

  void AddDocument(absl::string_view body) {
    // One that was cut short still gives its first fields.
    ReadJson(body, [this](const Field& field) {
      const size_t depth = field.path.size();
      if (!field.is_key)
        AddNamed(depth > 1 ? field.path[depth - 2] : "", field.name(), field.value);
    }).IgnoreError();
  }

  std::string Line() const {
    const std::string line = Printable(absl::StrJoin(values_, ", "));
    const bool is_cut = line.size() > kMaxAboutBytes;
    return absl::StrCat(Utf8Prefix(line, kMaxAboutBytes), is_cut ? "…" : has_more_ ? ", …" : "");
  }

 private:
  void AddNamed(absl::string_view parent, absl::string_view name, absl::string_view value) {
    if (value == "true" || value == "false") return;
    const bool is_subject = intent_.has_aws()          ? IsAwsSubject(parent, name)
                            : intent_.has_kubernetes() ? EndsInOneOf(name, kKubernetesSubjects)
                                                       : EndsInOneOf(name, kQuerySubjects);
    if (is_subject) Add(value);
  }

  const Intent& intent_;
  std::vector<std::string> values_;
  bool has_more_ = false;
};

// Without the version that most of AWS's REST paths start with.
absl::string_view ResourcePath(absl::string_view path) {
  absl::ConsumePrefix(&path, "/");
  const absl::string_view first = path.substr(0, path.find('/'));
  const bool is_version = std::ranges::all_of(
      absl::StripPrefix(first, "v"), [](char c) { return absl::ascii_isdigit(c) || c == '-'; });
  return is_version ? absl::ClippedSubstr(path, first.size() + 1) : path;
}

// The object's name is in the masked path too, unless it was a secret.
std::string KubernetesObject(const KubernetesCall& call, absl::string_view path) {
  if (!absl::StrContains(path, call.name()) || !absl::StrContains(path, call.namespace_()))
    return "";
  if (call.name().empty()) return call.namespace_();
  if (call.namespace_().empty() || call.resource() == "namespaces") return call.name();
  return absl::StrCat(call.namespace_(), "/", call.name());
}

}  // namespace

std::string AboutRequest(const Intent& intent, const MaskedRequest& request,
                         absl::string_view bucket) {
  Subjects subjects(intent);
  const AwsCall& call = intent.aws();
  const std::string path = PercentDecode(request.path).value_or(request.path);
  const bool is_s3 = !call.object_sha256().empty();
  if (is_s3) {
    const std::string object = absl::StrCat(bucket, path);
    subjects.Add(absl::StripSuffix(absl::StripPrefix(object, "/"), "/"));
  } else if (intent.has_kubernetes()) {
    subjects.Add(KubernetesObject(intent.kubernetes(), path));
  } else if (intent.has_aws() && !request.headers.Has("smithy-protocol")) {
    subjects.Add(ResourcePath(path));
  }
  subjects.AddParameters(request.query);
  const bool has_parameters =
      !intent.has_kubernetes() && !is_s3 &&
      BodyHasParameters(Protocol::kJson, absl::StrCat(call.service(), ":", call.operation()));
  if (has_parameters) subjects.AddParameters(request.form);
  if (has_parameters && intent.has_aws()) subjects.AddDocument(request.body);
  return subjects.Line();
}

}  // namespace sandy::gateway
