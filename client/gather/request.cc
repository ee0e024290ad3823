#include "client/gather/request.h"

#include <sys/stat.h>

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/config/document.h"
#include "client/gather/canonical.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::gather {
namespace {

using client::Json;
using config::Field;

// With the config, a request must fit in one message to the daemon.
constexpr size_t kMaxRequestBytes = 8 * kMiB;
constexpr size_t kMaxTitleBytes = kMaxGoalBytes;
constexpr size_t kMaxSummaryBytes = 64 * kKiB;

std::string TooLong(size_t bytes, size_t max_bytes) {
  return absl::StrCat("has ", bytes, " bytes, and may have ", max_bytes);
}

std::string Bounded(const Field& field, std::string text, size_t max_bytes) {
  if (text.size() > max_bytes) field.Fail(TooLong(text.size(), max_bytes));
  return text;
}

std::string ReadName(const Field& field) {
  std::string name = Bounded(field, field.Required().Text(), kMaxTaskNameBytes);
  if (Printable(name) != name) field.Fail("must have no control characters");
  return name;
}

Task ReadTask(const Field& entry) {
  entry.Keys({"id", "server", "tool", "args", "description"});
  Task task = {ReadName(entry["id"]), ReadName(entry["server"]), ReadName(entry["tool"])};
  entry["description"].TextOrEmpty();  // Only for people to read, so just check its type.
  const Field args = entry["args"];
  if (!args.present()) return task;
  if (!args.json()->is_object()) {
    args.Fail("must be an object");
  } else if (absl::StatusOr<std::string> text = CanonicalJson(*args.json()); !text.ok()) {
    args.Fail(text.status().message());
  } else {
    task.arguments = Bounded(args, *std::move(text), kMaxToolArgumentBytes);
  }
  return task;
}

std::vector<Task> ReadTasks(const Field& list) {
  std::vector<Task> tasks;
  std::set<std::string> ids;
  size_t bytes = 0;
  for (const Field& entry : list.Required().Items(kMaxGatherTasks)) {
    const Task& task = tasks.emplace_back(ReadTask(entry));
    bytes += task.arguments.size();
    if (!ids.insert(task.id).second) {
      entry["id"].Fail(absl::StrCat("duplicate task id ", Quote(task.id), "; give each its own"));
    }
  }
  if (tasks.empty()) list.Fail("needs at least one task");
  if (bytes > kMaxRequestBytes) list.Fail(TooLong(bytes, kMaxRequestBytes));
  return tasks;
}

absl::StatusOr<Request> LoadTemplate(const std::string& name, const std::string& path) {
  if (path.empty()) {
    return absl::NotFoundError(absl::StrCat("there is no request file ", Quote(name),
                                            ", and the config has no templates"));
  }
  absl::StatusOr<Json> templates = config::ReadDocument(path, kMaxRequestBytes);
  if (templates.ok() && !templates->is_object()) {
    templates = absl::InvalidArgumentError(Printable(path) + ": must map names to requests");
  }
  // The templates file is part of the config, so its errors are PERMISSION_DENIED too.
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied,
                           Annotate(templates.status(), "templates.path")));

  std::vector<std::string> names;
  for (const auto& each : templates->items()) {
    if (each.key() == name) {
      absl::StatusOr<Request> request = ParseRequest(each.value());
      RETURN_IF_ERROR(
          Annotate(request.status(), absl::StrCat(Printable(path), ": template ", Quote(name))));
      return request;
    }
    names.push_back(Printable(each.key()));
  }
  return absl::NotFoundError(
      absl::StrCat("unknown template or request file ", Quote(name),
                   "; the templates are: ", names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

}  // namespace

absl::Status CheckGoal(absl::string_view goal) {
  if (absl::StripAsciiWhitespace(goal).empty()) return absl::InvalidArgumentError("is blank");
  return goal.size() <= kMaxGoalBytes
             ? absl::OkStatus()
             : absl::InvalidArgumentError(TooLong(goal.size(), kMaxGoalBytes));
}

absl::StatusOr<Request> ParseRequest(const Json& document) {
  const Field root(document);
  root.Keys({"goal", "gather", "report"});
  Request request = {.goal = root["goal"].Required().Text()};
  if (const absl::Status goal = CheckGoal(request.goal); !goal.ok()) {
    root["goal"].Fail(goal.message());
  }
  request.tasks = ReadTasks(root["gather"]);

  const Field report = root["report"];
  report.Keys({"title", "file", "summary"});
  request.title = Bounded(report["title"], report["title"].TextOrEmpty(), kMaxTitleBytes);
  request.file = report["file"].TextOrEmpty();
  request.summary = Bounded(report["summary"], report["summary"].TextOrEmpty(), kMaxSummaryBytes);
  RETURN_IF_ERROR(root.status());
  return request;
}

absl::StatusOr<Request> LoadRequest(const std::string& name, const config::Config& config) {
  struct stat info = {};
  const bool is_file = stat(name.c_str(), &info) == 0 ? !S_ISDIR(info.st_mode) : errno == EACCES;
  if (!is_file) return LoadTemplate(name, config.templates_path);

  ASSIGN_OR_RETURN(const Json document, config::ReadDocument(name, kMaxRequestBytes));
  absl::StatusOr<Request> request = ParseRequest(document);
  RETURN_IF_ERROR(Annotate(request.status(), Printable(name)));
  return request;
}

Json ToJson(const Request& request) {
  Json tasks = Json::array();
  for (const Task& task : request.tasks) {
    tasks.push_back({{"id", task.id},
                     {"server", task.server},
                     {"tool", task.tool},
                     {"args", client::ParseJson(task.arguments)}});
  }
  return {{"goal", request.goal}, {"gather", std::move(tasks)}};
}

}  // namespace sandy::gather
