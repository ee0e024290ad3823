#include "mcp-http/pages/approval_view.h"

#include <algorithm>
#include <span>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/approvals/view.h"
#include "lib/base/crypto.h"
#include "mcp-http/pages/layout.h"
#include "mcp-http/pages/paths.h"

namespace sandy::front::pages {
namespace {

using Row = approvals::Page::Row;
using v1::Approval;

Html StateBadge(const Approval& approval) {
  return Html::Of(R"(<span class="state $0">$0</span>)", approvals::StateName(approval.state()));
}

std::string StepTitle(const Approval& approval) {
  return absl::StrCat(approvals::Brief(approval.action()), approval.resource().empty() ? "" : " ",
                      approvals::Brief(approval.resource()));
}

// A line may wrap before a space but never after one, where nobody could see it.
Html QuotedLine(absl::string_view escaped) {
  Html line;
  bool is_first = true;
  for (const absl::string_view word : absl::StrSplit(escaped, ' ')) {
    line += std::exchange(is_first, false) ? Html::Of("$0", word) : Html::Of("<wbr>&nbsp;$0", word);
  }
  return Html::Of("<div>$0</div>", line);
}

// `rows` are all of one kind.
Html BlockOf(std::span<const Row> rows) {
  Html block;
  for (const Row& row : rows) {
    if (row.kind == Row::kQuoted) {
      block += QuotedLine(row.text);
    } else if (row.kind == Row::kField) {
      block += Html::Of("<dt>$0</dt><dd>$1</dd>", row.label, row.text);
    } else if (!row.text.empty()) {
      block += Html::Of("<h3>$0</h3>", row.text);
    }
  }
  if (rows[0].kind == Row::kQuoted) return Html::Of(R"(<div class="quoted">$0</div>)", block);
  return rows[0].kind == Row::kField ? Html::Of("<dl>$0</dl>", block) : block;
}

Html BlocksOf(const std::vector<Row>& rows) {
  Html blocks;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end =
        std::find_if(first, rows.end(), [&](const Row& row) { return row.kind != first->kind; });
    blocks += BlockOf({first, end});
    first = end;
  }
  return blocks;
}

Html WarningsAbout(const Approval& approval, const std::vector<std::string>& cautions) {
  Html warnings;
  if (approval.has_earlier()) {
    warnings +=
        Notice(Html::Of("<strong>Warning:</strong> $0", approvals::EarlierWarning(approval)));
  }
  for (const std::string& caution : cautions) {
    warnings += Notice(Html::Of("<strong>Caution:</strong> $0.", caution));
  }
  return warnings;
}

Html OtherSteps(const Approval& approval, const approvals::List& of_run) {
  Html items;
  for (const Approval& other : of_run) {
    if (other.id() != approval.id()) items += ApprovalItem(other);
  }
  if (items.empty()) return {};
  return Html::Of(
      "<h2>Also asked for by the same run</h2>"
      "<p>Each of these needs a decision of its own.</p><ul>$0</ul>",
      items);
}

// The note is a textarea, since Enter in a one-line field would press the first button.
Html DecisionForm(const Person& person, uint32_t uid, const Approval& approval) {
  if (!approvals::IsOpen(approval)) return {};
  if (approval.uid() == uid) {
    return Html::Of(
        R"(<p class="none">You asked for this, so only another person can decide.</p>)");
  }
  const bool may_approve = AwaitsVoteOf(uid, approval);
  Html preface;
  if (!may_approve) {
    preface = Html::Of("<p>Until it is sent, you can still deny it.</p>");
  } else if (approval.has_earlier()) {
    preface = Html::Of(R"(<label><input type="checkbox" name="again" value="yes" required> )"
                       "I know that it was sent before, and it should be sent again.</label>");
  }
  return Html::Of(
      R"(<form method="post" action="$0">$1<input type="hidden" name="shown" value="$2">$3)"
      R"(<label for="note">A note for the requester, if you like</label>)"
      R"(<textarea id="note" name="note" rows="2" maxlength="1000"></textarea>)"
      R"(<div class="choices">$4)"
      R"(<button name="decision" value="deny" formnovalidate>Deny</button></div></form>)",
      kApprovalPrefix + approval.id(), FormToken(person), DigestOfReason(approval), preface,
      may_approve ? Html::Of(R"(<button name="decision" value="approve">Approve</button>)")
                  : Html());
}

}  // namespace

bool AwaitsVoteOf(uint32_t uid, const Approval& approval) {
  return approval.state() == Approval::PENDING && approval.uid() != uid &&
         std::ranges::count(approval.votes(), uid, &Approval::Vote::uid) == 0;
}

Html ApprovalItem(const Approval& approval) {
  return Html::Of(R"(<li><div><a href="$0">$1</a><small>$2</small>)"
                  "<small>Asked by $3</small><small>$4</small>$5</div>$6</li>",
                  kApprovalPrefix + approval.id(), StepTitle(approval),
                  approvals::Brief(approval.target()), approvals::Brief(approval.user()),
                  MinuteOf(approval.asked_at_ms()), WarningsAbout(approval, {}),
                  StateBadge(approval));
}

std::string DigestOfReason(const Approval& approval) {
  Sha256 hash;
  hash.UpdateField(approval.id());
  hash.UpdateField(approval.reason());
  for (const std::string& record : approval.evidence()) hash.UpdateField(record);
  return hash.FinishHex();
}

Html ApprovalInFull(const Person& person, uint32_t uid, const v1::ApprovalDetail& detail,
                    const approvals::List& of_run) {
  const Approval& approval = detail.approval();
  const approvals::Description description = approvals::DescribeInFull(detail);
  const std::string size =
      detail.request().empty()
          ? ""
          : absl::StrCat(" The request has ", detail.request().size(), " bytes, all shown above.");
  Html page = Html::Of("<p>$0 $1</p>", approval.id(), StateBadge(approval));
  page += BlocksOf(description.rows);
  page += OtherSteps(approval, of_run);
  page += Html::Of("<h2>Summary</h2><p>$0 asked for <strong>$1</strong> on $2.$3</p>",
                   approvals::Brief(approval.user()), StepTitle(approval),
                   approvals::Brief(approval.target()), size);
  page += WarningsAbout(approval, description.cautions);
  page += DecisionForm(person, uid, approval);
  return page;
}

}  // namespace sandy::front::pages
