#include "client/views/search.h"

#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/gather/tool_catalog.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct SearchFlags {
  std::vector<std::string> words;
  std::string type;
  std::string category;
  std::string library;
  std::vector<std::string> exclude_categories;
  std::vector<std::string> exclude_libraries;
  uint32_t limit = 0;
  uint32_t offset = 0;
};

std::string DescribeHit(const v1::SearchHit& hit) {
  const std::string name =
      hit.class_name().empty() ? hit.name() : absl::StrCat(hit.class_name(), ".", hit.name());
  std::string text =
      FormatLines(absl::StrCat(name, "  (", hit.document_type(),
                               hit.library().empty() ? "" : " in ", hit.library(), ")"),
                  "");
  absl::StrAppend(&text, FormatLines(hit.description(), "  "), FormatLines(hit.signature(), "  "));
  for (const v1::SearchField& field : hit.parameters()) {
    text += FormatLines(absl::StrCat(field.name(), field.optional() ? "?: " : ": ", field.type(),
                                     field.description().empty() ? "" : "  ", field.description()),
                        "    ");
  }
  if (hit.omitted_parameters() > 0) {
    absl::StrAppend(&text, "    and ", hit.omitted_parameters(), " more\n");
  }
  if (!hit.return_type().empty()) text += FormatLines("returns " + hit.return_type(), "  ");
  const char* const verdict = hit.allowed()          ? "allowed"
                              : hit.needs_approval() ? "needs approval"
                                                     : "refused";
  text += FormatLines(absl::StrCat(verdict, hit.action().empty() ? "" : ": ", hit.action(),
                                   hit.reason().empty() ? "" : "; ", hit.reason()),
                      "  ");
  return absl::StrCat(text, FormatLines(hit.cli(), "  $ "), FormatLines(hit.example(), "  | "),
                      "\n");
}

absl::StatusOr<int> Search(const Context& context, const SearchFlags& flags) {
  std::vector<std::string> words = flags.words;
  words.insert(words.end(), context.trailing.begin(), context.trailing.end());
  if (words.empty() && flags.type.empty() && flags.category.empty() && flags.library.empty()) {
    return absl::InvalidArgumentError("give words to search for, or a filter");
  }
  v1::SearchRequest request;
  request.set_query(absl::StrJoin(words, " "));
  request.set_document_type(flags.type);
  request.set_category(flags.category);
  request.set_library(flags.library);
  for (const std::string& name : flags.exclude_categories) request.add_exclude_categories(name);
  for (const std::string& name : flags.exclude_libraries) request.add_exclude_libraries(name);
  request.set_limit(flags.limit);
  request.set_offset(flags.offset);
  gather::ToolCatalog catalog(context.daemon, context.config);
  ASSIGN_OR_RETURN(const client::SearchReport report, catalog.Search(std::move(request), {}));
  if (context.json) return FinishJson(client::ToJson(report));

  std::string text;
  for (const v1::SearchHit& hit : report.response.hits()) text += DescribeHit(hit);
  for (const v1::ScriptHit& script : report.response.scripts()) {
    absl::StrAppend(&text, "cached: ", Printable(script.name()), "  ",
                    Printable(script.description()), "\n");
  }
  return Finish(absl::StrCat(text, client::Summary(report), "\n"));
}

}  // namespace

void AddSearchCommand(Command& root) {
  const auto flags = std::make_shared<SearchFlags>();
  Behaviour search = WithFlags(flags, Search);
  search.takes_trailing = true;
  root.Add("search", "Search the libraries' APIs, your MCP servers' tools and cached scripts")
      .Texts("query", "WORD", flags->words, "A name, or plain words")
      .Text("--type", "TYPE", flags->type, "Only method, type, function, tool or script")
      .Text("--category", "NAME", flags->category, "Only this one, such as list or interface")
      .Text("--library", "PACKAGE", flags->library, "Only this package")
      .Texts("--exclude-category", "NAME", flags->exclude_categories, "Leave it out; repeatable")
      .Texts("--exclude-library", "PACKAGE", flags->exclude_libraries, "Leave it out; repeatable")
      .Number("--limit", kMaxSearchHits, flags->limit, "The most hits to show (default: 10)")
      .Number("--offset", kMaxSearchOffset, flags->offset, "Skip this many hits")
      .Does(search);
}

}  // namespace sandy::ctl
