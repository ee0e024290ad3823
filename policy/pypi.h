// Packages on PyPI, where a name (PEP 503) and a version (PEP 440) each have many spellings.
#pragma once

#include <optional>
#include <set>
#include <string>

#include <absl/strings/string_view.h>

namespace sandy::policy {

// Starts the spec of a package on PyPI, and a grant's entry for one.
inline constexpr absl::string_view kPypiPrefix = "pypi:";

// The normal form of a package's or an extra's name: "awslabs-core" for "AWSLabs.core". Empty if
// `name` is not one. The result can never be taken for a flag, a path or a URL.
std::string NormalPypiName(absl::string_view name);

// The normal form of one exact version: "1.0rc1" for "1.0-RC.1". Empty for a range or a tag.
std::string NormalPypiVersion(absl::string_view version);

// One version of a package. Every field is in its normal form.
struct PypiPackage {
  // Reads "pypi:name@1.2.3" or "pypi:name[extra,other]@1.2.3", in any spelling.
  static std::optional<PypiPackage> Parse(absl::string_view spec);

  std::string Spec() const;         // "pypi:name[extra]@1.2.3"
  std::string Requirement() const;  // "name[extra]==1.2.3"
  std::string Identity() const;     // The same for all specs that install the same files.

  std::string name;
  std::set<std::string> extras;
  std::string version;
};

// Whether a grant's entry is "pypi:" and then either a name with `*`, or "name@1.2.3".
bool IsPypiEntry(absl::string_view entry);

// Whether such an entry names `package`, with whichever extras.
bool MatchesPypiEntry(absl::string_view entry, const PypiPackage& package);

}  // namespace sandy::policy
