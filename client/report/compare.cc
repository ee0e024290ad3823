#include "client/report/compare.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

using Role = Part::Role;

constexpr size_t kLookAhead = 300;
constexpr size_t kMaxProblems = 1000;
constexpr size_t kMaxNumbersNamed = 10;

// The kinds of problem for a block of some role, and what to call it.
struct RoleNames {
  const char* noun;
  const char* altered;
  const char* dropped = altered;
  const char* added = altered;
};

RoleNames NamesOf(Role role) {
  switch (role) {
    case Role::kClaim:
      return {"text among the findings", "claim-altered", "claim-dropped", "claim-added"};
    case Role::kAttribution:
      return {"the heading or footnote", "claim-reattributed"};
    case Role::kWithdrawal:
      return {"the withdrawal", "withdrawal-altered", "withdrawal-dropped"};
    case Role::kCode:
      return {"the code", "exhibit-altered"};
    case Role::kCalls:
      return {"the list of calls", "exhibit-altered"};
    case Role::kData:
      return {"the data", "exhibit-altered"};
    case Role::kRequest:
      return {"the request", "change-altered"};
    case Role::kChange:
      return {"a line", "change-altered", "change-dropped", "change-added"};
    case Role::kGap:
      return {"a gap", "gap-altered", "gap-dropped", "gap-added"};
    case Role::kSource:
      return {"a Provenance row", "source-altered"};
    case Role::kProse:
      return {"the markup of the author's words", "text-added", "text-dropped"};
    default:
      return {"text or markup", "text-dropped", "text-dropped", "text-added"};
  }
}

bool IsOfChange(Role role) { return role == Role::kChange || role == Role::kRequest; }

std::string QuoteBlock(View block) { return Quote(absl::StripAsciiWhitespace(block)); }

// Each from just before the first difference.
std::string Contrast(View shown, View due) {
  constexpr size_t kContext = 30;
  const auto same = static_cast<size_t>(
      std::mismatch(shown.begin(), shown.end(), due.begin(), due.end()).first - shown.begin());
  const size_t start = Utf8Prefix(due, same - std::min(same, kContext)).size();
  return absl::StrCat("it reads ", QuoteBlock(shown.substr(start, 4 * kContext)),
                      ", and the evidence gives ", QuoteBlock(due.substr(start, 4 * kContext)));
}

class Comparison {
 public:
  Comparison(const std::vector<Part>& parts, const std::vector<View>& blocks, const Facts& facts,
             const Markup& markup, Verdict& verdict)
      : parts_(parts), blocks_(blocks), facts_(facts), markup_(markup), verdict_(verdict) {}

  void Run() {
    while ((part_ < parts_.size() || block_ < blocks_.size()) &&
           verdict_.problems.size() < kMaxProblems) {
      if (part_ < parts_.size() && block_ < blocks_.size() &&
          Accept(parts_[part_], blocks_[block_])) {
        ++part_;
        ++block_;
      } else {
        const auto [part_end, block_end] = NextAgreement();
        ExplainUpTo(part_end, block_end);
      }
    }
    for (const auto& [key, numbers] : unchecked_) {
      const auto& [role, why] = key;
      const size_t named = std::min(numbers.size(), kMaxNumbersNamed);
      verdict_.unchecked.push_back(absl::StrCat(
          NamesOf(role).noun, IsOfChange(role) ? " of change" : " of finding",
          numbers.size() > 1 ? "s " : " ",
          absl::StrJoin(numbers.begin(), numbers.begin() + static_cast<ptrdiff_t>(named), ", "),
          named < numbers.size() ? absl::StrCat(" and ", numbers.size() - named, " more") : "",
          ": ", Printable(why)));
    }
  }

 private:
  template <typename... Pieces>
  void Fault(const char* kind, size_t ref, const Pieces&... pieces) {
    verdict_.problems.push_back({kind, ref, absl::StrCat(pieces...)});
  }

  std::string NameOfClaim(size_t ref) const {
    return absl::StrCat("claim ", ref, " (audit seq ", facts_.findings[ref - 1].record.seq(), ")");
  }

  bool Accept(const Part& part, View block) {
    if (!part.judge) return block == part.text;
    const std::optional<Remark> remark = part.judge(block);
    if (remark && remark->data_changed) {
      Fault("data-changed", part.number, "the data file ",
            Quote(facts_.findings[part.number - 1].record.Text("dataFile")), " of ",
            NameOfClaim(part.number), " has been overwritten since the claim was recorded");
    } else if (remark && !remark->why_unchecked.empty()) {
      unchecked_[{part.role, remark->why_unchecked}].push_back(part.number);
    }
    return remark.has_value();
  }

  // The nearest place after this one where the file has a part that occurs only once.
  std::pair<size_t, size_t> NextAgreement() {
    if (occurrences_.empty()) {
      for (const Part& part : parts_) ++occurrences_[part.text];
    }
    for (size_t distance = 1; distance < kLookAhead; ++distance) {
      for (size_t part = part_; part <= part_ + distance && part < parts_.size(); ++part) {
        const size_t block = block_ + distance - (part - part_);
        const std::string& text = parts_[part].text;
        if (block < blocks_.size() && blocks_[block] == text && occurrences_[text] == 1) {
          return {part, block};
        }
      }
    }
    return {std::min(part_ + kLookAhead, parts_.size()),
            std::min(block_ + kLookAhead, blocks_.size())};
  }

  // Sets aside what does agree in this stretch, and reports the rest.
  void ExplainUpTo(size_t part_end, size_t block_end) {
    const Role section = part_ > 0 ? parts_[part_ - 1].section : Role::kText;
    std::vector<const Part*> absent;
    std::list<View> strays;
    for (; part_ < part_end; ++part_) {
      size_t block = block_;
      while (block < block_end && !Accept(parts_[part_], blocks_[block])) ++block;
      if (block == block_end) {
        absent.push_back(&parts_[part_]);
        continue;
      }
      while (block_ < block) strays.push_back(blocks_[block_++]);
      ++block_;
    }
    while (block_ < block_end) strays.push_back(blocks_[block_++]);

    const size_t earlier = verdict_.problems.size();
    strays.remove_if([](View block) { return absl::StripAsciiWhitespace(block).empty(); });
    ExplainClaims(absent, strays);
    for (const Part* part : absent) ExplainPart(*part, strays);
    for (const View block : strays) {
      const Role role = Resembles(block) ? Role::kClaim : section;
      Fault(NamesOf(role).added, 0, NamesOf(role).noun, " was added: ", QuoteBlock(block));
    }
    if (verdict_.problems.size() == earlier)
      Fault("text-added", 0, "its markup or spacing was changed");
  }

  // The claim that the block is written as, if it is.
  std::optional<Quoted> Resembles(View block) const {
    const std::optional<Quoted> quoted = markup_.ReadQuoted(block);
    return quoted && quoted->ref != 0 ? quoted : std::nullopt;
  }

  void ExplainClaims(std::vector<const Part*>& absent, std::list<View>& strays) {
    std::set<size_t> dropped;
    for (const Part* part : absent) {
      if (part->role != Role::kClaim) continue;
      const size_t ref = part->number;
      const auto same = std::ranges::find_if(
          strays, [&](View block) { return Resembles(block).value_or(Quoted()).ref == ref; });
      if (same == strays.end()) {
        Fault("claim-dropped", ref, NameOfClaim(ref), " was dropped");
        dropped.insert(ref);
        continue;
      }
      const std::string text = Resembles(*same).value_or(Quoted()).text;
      strays.erase(same);
      const auto owner = std::ranges::find(facts_.findings, Sha256Hex(text), &Finding::sha256);
      if (owner != facts_.findings.end() && owner->ref != ref) {
        Fault("claim-reattributed", owner->ref, NameOfClaim(owner->ref), " now has footnote ", ref,
              ": ", Quote(text));
      } else {
        Fault("claim-altered", ref, NameOfClaim(ref), " was altered; it now reads ", Quote(text));
      }
    }
    std::erase_if(absent, [&dropped](const Part* part) {
      return part->role == Role::kClaim ||
             (!IsOfChange(part->role) && dropped.contains(part->number));
    });
  }

  void ExplainPart(const Part& part, std::list<View>& strays) {
    if (part.role == Role::kFrame) return;
    const RoleNames names = NamesOf(part.role);
    const size_t ref = IsOfChange(part.role) ? 0 : part.number;
    std::string name = names.noun;
    if (part.number != 0)
      absl::StrAppend(&name, ref == 0 ? " of change " : " of claim ", part.number);
    if (strays.empty())
      return Fault(names.dropped, ref, name, " was dropped: ", QuoteBlock(part.text));
    Fault(names.altered, ref, name, " was altered: ", Contrast(strays.front(), part.text));
    strays.pop_front();
  }

  const std::vector<Part>& parts_;
  const std::vector<View>& blocks_;
  const Facts& facts_;
  const Markup& markup_;
  Verdict& verdict_;
  size_t part_ = 0;
  size_t block_ = 0;
  std::map<View, size_t> occurrences_;
  std::map<std::pair<Role, std::string>, std::vector<size_t>> unchecked_;
};

}  // namespace

void ComparePage(const std::vector<Part>& parts, const std::vector<View>& blocks,
                 const Facts& facts, const Markup& markup, Verdict& verdict) {
  Comparison(parts, blocks, facts, markup, verdict).Run();
}

}  // namespace sandy::report
