#include "client/import/choose.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/import/names.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

struct Numbered {
  std::string number;  // Its place among all the file's offers, from 1.
  const ServerOption* offer;
};
using Menu = std::vector<Numbered>;

template <typename Predicate>
Menu Where(Menu menu, Predicate keep) {
  std::erase_if(menu, [&keep](const Numbered& item) { return !keep(item); });
  return menu;
}

Menu Usable(const Menu& menu) {
  return Where(menu, [](const Numbered& item) { return item.offer->obstacle.empty(); });
}

std::string Show(const Menu& menu) {
  std::string text;
  for (const auto& [number, offer] : menu) {
    absl::StrAppend(&text, "\n  ", number, ". ", offer->kind, " ", Visible(offer->label));
    if (!offer->obstacle.empty()) {
      absl::StrAppend(&text, "\n     cannot be used: ", offer->obstacle);
    }
  }
  return text;
}

absl::StatusOr<ServerOption> Pick(const Menu& menu, bool mixed, const Ask& ask) {
  const std::string situation =
      mixed ? "This server can run here in a sandbox (package), or on someone else's host, which "
              "then sees every call (remote):"
            : "This file offers several:";
  if (!ask) {
    const char* flag = mixed ? "--registry-source package or --registry-source remote"
                       : menu[0].offer->kind == "remote" ? "--remote URL, or --remote NUMBER"
                                                         : "--package NAME, or --package NUMBER";
    return absl::InvalidArgumentError(
        absl::StrCat("choose with ", flag, ". ", situation, Show(menu)));
  }
  const Menu usable = Usable(menu);
  std::string prompt = absl::StrCat(situation, Show(menu), "\nWhich number? ");
  for (auto answer = ask(prompt); answer && !answer->empty(); answer = ask(prompt)) {
    const auto picked = std::ranges::find(usable, *answer, &Numbered::number);
    if (picked != usable.end()) return *picked->offer;
    prompt = "Type the number of one that can be used, or nothing to stop: ";
  }
  return absl::AbortedError("nothing was chosen, and no file was changed");
}

}  // namespace

absl::StatusOr<ServerOption> Choose(const std::vector<ServerOption>& offers, const Options& options,
                                    const Ask& ask) {
  Menu all;
  for (const ServerOption& offer : offers) all.push_back({absl::StrCat(all.size() + 1), &offer});
  const Menu wanted = Where(all, [&options](const Numbered& item) {
    return (options.kind.empty() || item.offer->kind == options.kind) &&
           (options.choice.empty() || options.choice == item.offer->id ||
            options.choice == item.number);
  });
  if (wanted.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "this file has no ", options.kind, options.choice.empty() ? "" : " ",
        options.choice.empty() ? "" : Quote(options.choice), ". It offers:", Show(all)));
  }
  const Menu usable = Usable(wanted);
  if (usable.empty()) {
    return absl::PermissionDeniedError(absl::StrCat(
        Usable(all).empty() ? "Sandy can use nothing that this file offers:"
                            : "Sandy cannot use what you chose, but can use another of these:",
        Show(all)));
  }
  const bool mixed = wanted.front().offer->kind != wanted.back().offer->kind;
  // Vendors publish one server to both registries, and npm's needs no Python on the host.
  const Menu others = Where(usable, [](const Numbered& item) { return !item.offer->is_python; });
  const Menu& best = others.empty() ? usable : others;
  if (mixed || best.size() > 1) return Pick(wanted, mixed, ask);

  ServerOption only = *best[0].offer;
  std::vector<std::string> passed;
  for (const auto& [number, offer] : wanted) {
    if (offer == best[0].offer) continue;
    passed.push_back(offer->obstacle.empty()
                         ? absl::StrCat(offer->label, " (--package ", number, " takes it)")
                         : absl::StrCat(offer->label, " (", offer->obstacle, ")"));
  }
  if (!passed.empty()) only.notes.push_back("passed over: " + Abridged(passed, 2));
  return only;
}

}  // namespace sandy::importer
