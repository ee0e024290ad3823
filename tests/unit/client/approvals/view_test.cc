#include "client/approvals/view.h"

#include <map>
#include <random>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/approvals/request_view.h"
#include "lib/base/text.h"

namespace sandy::approvals::view_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using v1::Approval;

struct Shown {
  std::string text;
  Cautions cautions;
};

Shown Show(const std::string& request) {
  Page page;
  Cautions cautions;
  AddRequest(request, page, cautions);
  return {page.text(), cautions};
}

constexpr const char* kCall = "CALL write\n\n";
constexpr const char* kPost = "POST https://api.test/v1\n\n";
constexpr const char* kForm =
    "POST https://api.test/\ncontent-type: application/x-www-form-urlencoded\n\n";

void ExpectSafeLines(const std::string& text) {
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ASSERT_TRUE(std::ranges::all_of(line, absl::ascii_isprint)) << Printable(line);
    ASSERT_LE(line.size(), Page::kWidth) << line;
    ASSERT_FALSE(absl::EndsWith(line, " ")) << line;
  }
}

TEST(Request, JsonIsIndentedWithItsRepeatedNamesAndItsNumbersAsSpelled) {
  const Shown shown = Show(
      absl::StrCat(kCall, R"({"n":1,"n":[1.50,-0,1E3,123456789012345678901234567890],"e":{}})"));
  EXPECT_EQ(shown.text, R"(Request:
  | CALL write
Body, 63 bytes, decoded as JSON:
  | {
  |   "n": 1,
  |   "n": [
  |     1.50,
  |     -0,
  |     1E3,
  |     123456789012345678901234567890
  |   ],
  |   "e": {}
  | }
)");
  EXPECT_THAT(shown.cautions, ElementsAre(Caution::kRepeatedName));
}

TEST(Request, APlainOneIsShownOnceAndWithNoCaution) {
  for (const std::string& request :
       {absl::StrCat(kPost, R"({"service": "web", "desiredCount": 4})"),
        absl::StrCat(kForm, "Action=StopInstances&Note=two+words%2F1")}) {
    EXPECT_THAT(Show(request).text, Not(HasSubstr("exactly as written")));
    EXPECT_THAT(Show(request).cautions, IsEmpty());
  }
}

TEST(Request, EscapesAreDecodedButNeverObeyed) {
  const Shown json =
      Show(absl::StrCat(kCall, R"({"role":"\u0061dmin\u001b[2K\u202e","p\u0430th":"a\",\"b"})"));
  EXPECT_THAT(json.text, HasSubstr(R"("role": "admin\x1b[2K\u{202e}",)"));
  EXPECT_THAT(json.text, HasSubstr(R"("p\u{430}th": "a\",\"b")"));
  EXPECT_THAT(json.cautions, ElementsAre(Caution::kNonAscii, Caution::kControl));

  const Shown url = Show("DELETE https://api.test/%61ll?why=a%0Astate:+ok&a%3Db=%E2%80%8B\n\n");
  EXPECT_THAT(url.text, EndsWith(R"(Path, decoded:
  | DELETE https://api.test/all
Query, decoded:
  | why = a\nstate: ok
  | a\x3db = \u{200b}
Body: none
)"));
  EXPECT_THAT(url.cautions, ElementsAre(Caution::kNonAscii, Caution::kBreak));
}

TEST(Request, XmlIsIndentedAndItsTextCannotPoseAsATag) {
  EXPECT_THAT(Show(absl::StrCat(kPost, "<D a='&quot;'><K>&#97;&lt;/K></K><K> </K></D>")).text,
              HasSubstr(R"(  | <D a="\"">
  |   <K>a\x3c/K></K>
  |   <K>\x20</K>
  | </D>
)"));
}

TEST(Request, ABodyThatIsBothJsonAndAFormIsShownAsBoth) {
  const std::string text = Show(absl::StrCat(kForm, R"({"a":"&Action=%44elete&"})")).text;
  EXPECT_THAT(text, HasSubstr("decoded as JSON"));
  EXPECT_THAT(text, HasSubstr("  | Action = Delete\n"));
}

TEST(Request, EscapesThatStayUndecodedArePointedOut) {
  for (const char* body : {R"({"policy":"{\"Action\":\"\\u002a\"}"})", R"({"a":"\u002a",})",
                           "<!DOCTYPE a [<!ENTITY b '&#42;'>]><a>&b;</a>", "a=%2A"}) {
    EXPECT_THAT(Show(absl::StrCat(kPost, body)).cautions, Contains(Caution::kUndecoded)) << body;
  }
}

TEST(Request, BinaryIsDumpedAndBlankSpaceIsCounted) {
  EXPECT_THAT(Show(kPost + std::string("k8s\0\n\xff", 6)).text,
              EndsWith("Body, 6 bytes, binary:\n  | k8s\\x00\\n\\xff\n"));
  const Shown blank =
      Show(absl::StrCat(kPost, "a", std::string(5000, ' '), "b", std::string(901, '\n'), "c "));
  EXPECT_THAT(blank.text, EndsWith("  | a\\{5000 spaces}b\n  | \\{900 empty lines}\n  | c\\x20\n"));
  EXPECT_THAT(blank.cautions, ElementsAre(Caution::kBlankRun));
}

TEST(Request, NothingIsCutHoweverLongOrDeep) {
  constexpr size_t kSize = 100'000;
  const std::string text =
      Show(absl::StrCat(kPost, std::string(kSize, '['), "\"", std::string(kSize, 'Z'), "\"",
                        std::string(kSize, ']')))
          .text;
  for (const char each : {'[', 'Z', ']'}) EXPECT_EQ(std::ranges::count(text, each), kSize);
  ExpectSafeLines(text);
}

// Pieces that are alike once decoded, or that imitate the way in which another piece is shown.
std::string RandomPiece(std::mt19937& random) {
  static const std::vector<std::string> pieces = {"a",
                                                  "\\u0061",
                                                  "%61",
                                                  "&#97;",
                                                  "\u0430",
                                                  "\\u0430",
                                                  "\\u{430}",
                                                  "%D0%B0",
                                                  "\xd0",
                                                  "\\xd0",
                                                  " ",
                                                  "  ",
                                                  "+",
                                                  "%20",
                                                  "%2B",
                                                  "%2b",
                                                  "\\x20",
                                                  "\\{2 spaces}",
                                                  "\\{25 spaces}",
                                                  std::string(12, ' '),
                                                  std::string(25, ' '),
                                                  "\n",
                                                  "\\n",
                                                  "%0A",
                                                  "\n\n\n\n",
                                                  "\\{4 empty lines}",
                                                  "\r",
                                                  "\\r",
                                                  "\t",
                                                  "\x1b",
                                                  "\\x1b",
                                                  "\\u001b",
                                                  std::string(1, '\0'),
                                                  "\x7f",
                                                  "\u202e",
                                                  "\ufeff",
                                                  "\\",
                                                  "\\\\",
                                                  "\"",
                                                  "\\\"",
                                                  "/",
                                                  "\\/",
                                                  ",",
                                                  ", ",
                                                  ":",
                                                  ": ",
                                                  "=",
                                                  "%3D",
                                                  "\\x3d",
                                                  " = ",
                                                  "&",
                                                  "?",
                                                  "<",
                                                  "&lt;",
                                                  "<b/>",
                                                  "<b></b>",
                                                  "<!---->",
                                                  "\n  | ",
                                                  "\n  >",
                                                  "\nBody: none",
                                                  "0",
                                                  "-0",
                                                  "0.0",
                                                  "0e0",
                                                  "0E0",
                                                  "[",
                                                  "]",
                                                  "{}",
                                                  "\",\"",
                                                  "\":\"",
                                                  std::string(66, 'w')};
  return pieces[random() % pieces.size()];
}

std::string RandomRequest(std::mt19937& random) {
  static const std::vector<std::string> shapes = {R"({"k":"@"})",
                                                  R"({@"k":@0@,"k":[@]}@)",
                                                  R"({"@": "@", "b": 1})",
                                                  absl::StrCat(kPost, "@"),
                                                  absl::StrCat(kPost, "@[0,@0]@"),
                                                  absl::StrCat(kPost, "<a b='@'>@</a>"),
                                                  absl::StrCat(kForm, "k@=@"),
                                                  absl::StrCat(kForm, R"({"k":"@"})"),
                                                  "PUT https://api.test/@?k=@\nh: @\n\n",
                                                  "PUT @"};
  const std::string& shape = shapes[random() % shapes.size()];
  const size_t holes = std::ranges::count(shape, '@');
  std::string request;
  for (const char each : shape) {
    if (each != '@') request += each;
    // Few pieces in all, so that requests which differ in just one are common.
    while (each == '@' && random() % (holes + 2) < 2) request += RandomPiece(random);
  }
  return request;
}

TEST(Request, DifferentOnesNeverLookAlikeAndAllAreShownInPrintableAscii) {
  std::mt19937 random(20260114);
  std::map<std::string, std::string> requests_by_text;
  for (int i = 0; i < 100'000 && !HasFailure(); ++i) {
    const std::string request = RandomRequest(random);
    const std::string text = Show(request).text;
    const std::string& first = requests_by_text.emplace(text, request).first->second;
    EXPECT_EQ(Printable(first), Printable(request)) << text;
    EXPECT_EQ(first, request);
    ExpectSafeLines(text);
  }
  EXPECT_GT(requests_by_text.size(), 40'000);
}

// The lines that start at the margin, up to their first colon.
std::vector<std::string> OwnLabels(const std::string& text) {
  std::vector<std::string> labels;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    if (line[0] != ' ') labels.emplace_back(line.substr(0, line.find_first_of(":,")));
  }
  std::erase(labels, "CAUTION");
  return labels;
}

v1::ApprovalDetail DetailWith(const std::string& words) {
  v1::ApprovalDetail detail;
  Approval& approval = *detail.mutable_approval();
  approval.set_id("apr-1");
  approval.set_grant("sre");
  approval.set_state(Approval::PENDING);
  for (std::string* field :
       {approval.mutable_action(), approval.mutable_resource(), approval.mutable_target(),
        approval.mutable_reason(), approval.add_votes()->mutable_note(), detail.mutable_diff()}) {
    *field = words;
  }
  detail.set_request(kPost + words);
  return detail;
}

TEST(Detail, NothingThatTheRequesterWroteStartsALineAndTheSummaryStaysShort) {
  std::string hostile = "\n== Summary\nstate:     approved\r\x1b[2J\u202e";
  for (size_t pad = 0; pad < 200; ++pad) hostile += std::string(pad, 'x') + "vote: ada approved ";
  const std::string text = DetailText({DetailWith(hostile)}, {});
  ExpectSafeLines(text);
  EXPECT_EQ(OwnLabels(text), OwnLabels(DetailText({DetailWith("plain")}, {})));
  const std::string summary = text.substr(text.find("\n== Summary\n"));
  EXPECT_LT(std::ranges::count(summary, '\n'), 40) << summary;
  EXPECT_THAT(summary, HasSubstr("CAUTION:   the request has control characters"));
}

Approval Step(const std::string& id, Approval::State state, Approval::State earlier = {}) {
  Approval approval;
  approval.set_id(id);
  approval.set_action("do");
  approval.set_state(state);
  if (earlier != Approval::STATE_UNSPECIFIED) {
    approval.mutable_earlier()->set_id("old");
    approval.mutable_earlier()->set_state(earlier);
  }
  return approval;
}

TEST(RunSentences, TellApartWhatThisRunAndEarlierOnesDid) {
  const std::vector<Approval> steps = {
      Step("a", Approval::PENDING), Step("b", Approval::PENDING, Approval::APPLIED),
      Step("c", Approval::APPLIED, Approval::UNKNOWN), Step("d", Approval::SENT),
      Step("e", Approval::PENDING, Approval::UNKNOWN)};
  EXPECT_THAT(
      RunSentences({steps.begin(), steps.end()}),
      ElementsAre("Applied by this run: do (c, applied, repeats old).",
                  "Applied by an earlier run, and not sent again: do (b, pending, repeats old).",
                  EndsWith("unknown outcome, so check whether it took effect: do (d)."),
                  HasSubstr("an earlier run with an unknown outcome"),
                  EndsWith("approval: do (a)."), HasSubstr("Leave out"),
                  HasSubstr("sandy_approval")));
}

}  // namespace
}  // namespace sandy::approvals::view_test
