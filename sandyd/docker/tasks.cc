#include "sandyd/docker/tasks.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/process.h"
#include "lib/confine/container_entry.h"
#include "sandyd/docker/container_spec.h"
#include "sandyd/docker/engine.h"

namespace sandy::docker {
namespace {

std::string Label(const DockerTask& task) { return absl::StrCat(kOwnerLabel, "=", task.owner()); }

// Lists this daemon's containers or images. It checks each label itself, so that an engine that
// filters loosely cannot cause others to be removed.
absl::StatusOr<std::vector<Json>> ListOwn(const Engine& engine, const std::string& kind,
                                          const DockerTask& task) {
  const Json filters = {{"label", Json::array({Label(task)})}};
  ASSIGN_OR_RETURN(const Json listed,
                   engine.Get("/" + kind + "/json?all=true&filters=" + Escape(filters.dump())));
  const std::string pointer = absl::StrCat("/Labels/", kOwnerLabel);
  std::vector<Json> own;
  for (const Json& entry : listed) {
    if (Member<Json>(entry, pointer.c_str(), nullptr) == task.owner()) own.push_back(entry);
  }
  return own;
}

absl::StatusOr<std::string> Adopt(const Engine& engine, const DockerTask& task) {
  ASSIGN_OR_RETURN(const Json version, engine.Get("/version"));
  ASSIGN_OR_RETURN(const std::vector<Json> leftovers, ListOwn(engine, "containers", task));
  for (const Json& container : leftovers) {
    // The earlier daemon's helper may be removing it just now, and then this fails.
    engine.Delete("/containers/" + Escape(Text(container, "/Id")) + "?force=true").IgnoreError();
  }
  return "Docker " + Text(version, "/Version");
}

absl::Status ImportImage(const Engine& engine, const DockerTask& task) {
  const Import& image = task.import();
  absl::Status present = engine.Get("/images/" + image.name() + "/json").status();
  if (!absl::IsNotFound(present)) return present;

  const std::string entry = BaseName(image.entry());
  ASSIGN_OR_RETURN(FdPair archive, MakePipe());
  ASSIGN_OR_RETURN(
      const Process tar,
      Process::Spawn({"/bin/tar", "--create", "--file=-", "--owner=0", "--group=0", "--mode=a+rX",
                      absl::StrCat("--transform=s,^", entry, "$,", kEntryName, ","), "-C",
                      image.root(), ".", "-C", DirName(image.entry()), entry},
                     {}, {STDIN_FILENO, archive.second.get(), STDERR_FILENO}));
  archive.second.Reset();
  const auto source = [&](char* buffer, size_t size) -> absl::StatusOr<size_t> {
    const ssize_t count = read(archive.first.get(), buffer, size);
    RETURN_IF_ERROR(Sys(count, "read the archive"));
    if (count > 0 || tar.Wait().value_or(1) == 0) return count;
    return absl::InternalError("tar could not pack the image; see sandyd's log");
  };
  return engine
      .Upload(absl::StrCat("/images/create?fromSrc=-&repo=", Escape(image.name()),
                           "&changes=", Escape("LABEL " + Label(task))),
              source)
      .status();
}

absl::Status SweepImages(const Engine& engine, const DockerTask& task) {
  ASSIGN_OR_RETURN(const std::vector<Json> images, ListOwn(engine, "images", task));
  for (const Json& image : images) {
    const auto names = Member<std::vector<std::string>>(image, "/RepoTags", {});
    if (std::ranges::count(names, task.keep()) > 0) continue;
    engine.Delete("/images/" + Escape(Text(image, "/Id"))).IgnoreError();  // Refused while in use.
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> RunTask(const DockerTask& task) {
  if (task.owner().empty()) return absl::InternalError("a task needs an owner");
  ASSIGN_OR_RETURN(const Engine engine, Engine::Negotiate(task.engine()));
  if (task.has_adopt()) return Adopt(engine, task);
  if (task.has_import()) RETURN_IF_ERROR(ImportImage(engine, task));
  if (task.has_keep()) RETURN_IF_ERROR(SweepImages(engine, task));
  return "";
}

}  // namespace sandy::docker
