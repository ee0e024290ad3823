#include "lib/masking/finder.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "lib/masking/assignments.h"
#include "lib/masking/private_keys.h"
#include "lib/masking/shapes.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

// Special marker ids. Every other id is an index into `shapes_`.
constexpr int kNameStem = -1;
constexpr int kPrivateKey = -2;

constexpr size_t kMaxNameBytes = 256;
constexpr size_t kMinRandomLineBytes = 24;

}  // namespace

Finder::Finder(Names names) : Finder(std::move(names), /*uses_names=*/true) {}

Finder Finder::ShapesOnly() { return {Names(), /*uses_names=*/false}; }

Finder::Finder(Names names, bool uses_names) : names_(std::move(names)), uses_names_(uses_names) {
  for (const Shape& shape : SecretShapes()) shapes_.push_back(&shape);
  if (uses_names_) {
    for (const Shape& shape : CommandShapes()) shapes_.push_back(&shape);
    for (const std::string& stem : names_.Stems()) {
      if (stem.size() >= Markers::kMinBytes) markers_.Add(stem, kNameStem);
    }
  }
  markers_.Add(kPrivateKeyMarker, kPrivateKey);
  for (size_t id = 0; id < shapes_.size(); ++id) {
    for (const absl::string_view marker : absl::StrSplit(shapes_[id]->markers, ' ')) {
      markers_.Add(absl::StrReplaceAll(marker, {{"~", " "}}), static_cast<int>(id));
    }
  }
}

void Finder::Find(Findings& findings) {
  const absl::string_view text = findings.text();
  size_t name_end = 0;
  markers_.ForEach(text, [&](size_t offset, int id) {
    if (id == kPrivateKey) {
      FindPrivateKey(offset, findings);
    } else if (id != kNameStem) {
      FindShape(*shapes_[id], offset, findings);
    } else if (offset >= name_end) {
      const absl::string_view name = NameAround(text, offset, name_end);
      name_end = findings.OffsetOf(name) + name.size();
      const NameKind kind = name_end == text.size() ? NameKind::kPlain : Classify(name);
      if (kind > NameKind::kUnknown) FindAssignedSecret(name, kind, findings);
    }
    return true;
  });
  if (uses_names_) FindInLines(findings);
  if (uses_names_ && !findings.empty() && names_.has_plain_names()) KeepExempt(findings);
}

// A random value has no marker, and neither has a very short name of the operator's.
void Finder::FindInLines(Findings& findings) {
  const size_t shortest = names_.has_secret_names() ? 0 : kMinRandomLineBytes;
  for (absl::string_view rest = findings.text(); rest.size() > shortest;) {
    const absl::string_view line = rest.substr(0, rest.find('\n'));
    rest = absl::ClippedSubstr(rest, line.size() + 1);
    if (line.size() < shortest || line.size() > kContextBytes) continue;
    const auto [name, value] = WholeLineAssignment(line);
    if (value.empty()) continue;
    const NameKind kind = Classify(name);
    // A short name is usually a part of a public key, and "value" goes with a name nearby.
    const bool stands_alone = name.size() > 2 && !absl::EqualsIgnoreCase(name, "value");
    if (kind == NameKind::kAlways || (kind == NameKind::kUnknown && stands_alone)) {
      FindNamedSecret(kind, value, findings);
    }
  }
}

// Drops each finding that is the whole value of one of the operator's plain names.
void Finder::KeepExempt(Findings& findings) {
  findings.RemoveIf([&](const Findings::Secret& secret) {
    const absl::string_view before = findings.text().substr(0, secret.begin);
    const size_t last = before.find_last_not_of("\"' :=");
    return last != before.npos && before.find_first_of(":=", last) != before.npos &&
           Classify(NameAround(before, last, last - std::min(last, kMaxNameBytes))) ==
               NameKind::kExempt;
  });
}

bool Finder::HasMarker(absl::string_view text) const {
  bool found = false;
  markers_.ForEach(text, [&](size_t, int) {
    found = true;
    return false;
  });
  return found;
}

NameKind Finder::Classify(absl::string_view name) {
  if (!uses_names_ || name.size() > kMaxNameBytes) return NameKind::kPlain;
  return kinds_.Get(name, [this](absl::string_view fresh) { return names_.Classify(fresh); });
}

}  // namespace sandy::masking
