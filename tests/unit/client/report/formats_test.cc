// Hostile text in every place that takes any, judged by GitHub's own Markdown parser.
#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/report/summary.h"
#include "lib/base/process.h"
#include "tests/support/scratch.h"
#include "tests/unit/client/report/story.h"

namespace sandy::report::formats_test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string RenderAsGitHub(const std::string& markdown) {
  const Scratch scratch;
  Strings argv = {"/usr/bin/env", "cmark-gfm", "--unsafe", scratch.Write("in.md", markdown)};
  for (const char* extension : {"footnotes", "table", "autolink", "strikethrough", "tasklist"}) {
    argv.insert(argv.end(), {"-e", extension});
  }
  const UniqueFd out = Open(scratch / "out", O_RDWR | O_CREAT, 0600).value();
  const Process cmark = Process::Spawn(argv, {"PATH=/usr/local/bin:/usr/bin:/bin"},
                                       {out.get(), out.get(), STDERR_FILENO})
                            .value();
  EXPECT_EQ(cmark.Wait().value(), 0) << "scripts/setup installs cmark-gfm";
  return ReadFile(scratch / "out", 64 * kMiB).value();
}

// A page as its tags, and as the text between them.
struct Page {
  explicit Page(const std::string& html) {
    bool in_code = false;
    for (const absl::string_view piece : absl::StrSplit(html, '<', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(piece, absl::MaxSplits('>', 1));
      const std::string name = parts.first.substr(0, parts.first.find(' '));
      ++tags[name];
      if (name == "code" || name == "/code") in_code = name == "code";
      const std::string words = absl::StrReplaceAll(
          parts.second,
          {{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&amp;", "&"}, {"&#10;", "\n"}});
      text += words;
      if (!in_code) prose += words + " ";
    }
  }

  // Which of these hold a text depends on the text. No other tag may.
  std::map<std::string, int> Skeleton() const {
    std::map<std::string, int> rest = tags;
    for (const std::string name : {"code", "pre", "blockquote", "p", "del"}) {
      rest.erase(name);
      rest.erase("/" + name);
    }
    // Several lines of a server's error text divide the list of gaps.
    rest.erase("ul");
    rest.erase("/ul");
    return rest;
  }

  std::map<std::string, int> tags;
  std::string text;
  std::string prose;  // What is not code.
};

class Hostile {
 public:
  explicit Hostile(unsigned seed) : random_(seed) {}

  // Never blank. Short ones come often, as they are the ones that may pass for plain text.
  std::string Next() {
    static const Strings pieces = [] {
      Strings all = absl::StrSplit(
          "\n¦\n\n¦\r¦\r\n¦\t¦ ¦ ¦    ¦# ¦## Findings¦#12¦===¦---¦***¦- ¦+ ¦1. ¦2)¦7¦> ¦[^1]¦[^2]: "
          "x¦"
          "[1]¦[1]: http://a.test¦[a](http://a.test)¦![a](b.png)¦[ ] "
          "¦<http://a.test>¦https://a.test¦"
          "www.¦a.test¦a@b.test¦@ada¦mailto:¦GH-1¦:tada:¦<script>¦</p>¦</li>¦<pre>¦</"
          "code>¦<!--¦-->¦"
          "&amp;¦&#10;¦$x$¦$$¦`¦``¦```¦~~~¦~¦*¦**¦_¦__¦\\¦|¦\\|¦ | ¦\"¦(¦)¦.¦:¦!¦word¦a_b¦é¦日本¦"
          "\x1b[2J¦\x1b]8;;a\x07¦\xe2\x80\xae¦\xc2\x85¦\xff¦ (audit seq 2)¦**Report:** `x`",
          "¦");
      for (const size_t run : {63, 81, 300}) all.emplace_back(run, '`');
      all.emplace_back(1, '\0');
      return all;
    }();
    std::string text;
    for (size_t left = 1 + random_() % (random_() % 2 == 0 ? 3 : 12); left > 0; --left) {
      text += pieces[random_() % pieces.size()];
    }
    return Displayable(text).empty() ? Next() : text;
  }

 private:
  std::mt19937 random_;  // NOLINT(cert-msc50-cpp)
};

std::string Written(const Report& report, Format format) {
  return report.Render(format, Story::kId, Story::kNow).value();
}

using Supply = std::function<std::string()>;

Report Gather(Story& story, const Supply& next) {
  constexpr int kPairs = 12;
  story.StartGather(int64_t{2} * kPairs, next(), {{"plannedBy", next()}});
  for (int64_t i = 0; i < kPairs; ++i) {
    story.Answer(2 * i, absl::StrCat(next(), i % 2 == 0 ? "a" : "b"),
                 {Displayable(next()), Displayable(next()), Displayable(next())}, next());
    story.Fail(2 * i + 1, next(), Displayable(next()), next());
  }
  return story.Reported({next()});
}

// In ASCII escapes, so that any bytes make a JSON string.
std::string JsonString(const std::string& bytes) {
  std::string out = "\"";
  for (const char c : bytes) absl::StrAppend(&out, "\\u00", absl::Hex(c & 0x7F, absl::kZeroPad2));
  return out + "\"";
}

Report Session(Story& story, const Supply& next) {
  story.output.Write(
      "hypotheses.json",
      absl::StrCat(R"({"investigation":)", JsonString(next()), R"(,"hypotheses":[{"id":)",
                   JsonString("h" + next()), R"(,"status":)", JsonString(next()), R"(,"role":)",
                   JsonString(next()), R"(,"statement":)", JsonString(next()), "}]}"));
  for (int i = 0; i < 4; ++i) {
    // No two runs have one heading, and no two gaps are counted as one.
    const auto unique = [&] { return absl::StrCat(i, ToValidUtf8(next())); };
    const std::string script = unique();
    story.StartRun(script);
    story.Request("s" + unique(), 200, {{"about", next()}, {"region", next()}});
    story.Request(unique(), 0, {}, {{"error", Printable(next())}});
    const std::string rows = absl::StrCat("[{", JsonString(next()), ":", JsonString(next()), "}]");
    story.Find(next(), absl::StrCat(i, ".json"), rows, {{"hypotheses", Strings{unique()}}});
    story.Find(next());
    story.Withdraw(2 * i + 2, "x" + next());
    story.UseApproval("A", next());
    story.Request(unique(), 200,
                  {{"approval", "A"}, {"about", next()}, {"requestSha256", story.Keep(next())}});
    story.EndRun("timeout", {{script, next()}});
  }
  return story.Reported();
}

void ExpectOnlyText(Report (*tell)(Story&, const Supply&), Format format) {
  const auto view = [format](const std::string& content) {
    return Page(format == Format::kHtml ? content : RenderAsGitHub(content));
  };
  Story tame;
  const Page expected = view(Written(tell(tame, [] { return "boat"; }), format));
  for (unsigned seed = 0; seed < 40 && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    Hostile hostile(seed);
    Story story;
    const Report report = tell(story, [&hostile] { return hostile.Next(); });
    const std::string content = Written(report, format);
    EXPECT_EQ(Displayable(content) + "\n", content) << "it holds a control character";

    const Page page = view(content);
    EXPECT_EQ(page.Skeleton(), expected.Skeleton()) << content;
    for (const Claim& claim : report.claims()) EXPECT_THAT(page.text, HasSubstr(claim.text()));
    // GitHub makes more of these after parsing, except in code.
    for (const char* sign : {"@", "#", "$", ":tada:", "GH-1", "a.test", "[^"}) {
      if (format == Format::kMarkdown) {
        EXPECT_THAT(page.prose, Not(HasSubstr(sign)));
      }
    }
    EXPECT_THAT(story.Problems(content), IsEmpty()) << content;
    story.bodies.clear();
    std::filesystem::remove(story.output / "0.json");
    EXPECT_THAT(story.Problems(content), IsEmpty()) << content;
  }
}

TEST(Markdown, AGatherStaysText) { ExpectOnlyText(Gather, Format::kMarkdown); }
TEST(Markdown, ASessionStaysText) { ExpectOnlyText(Session, Format::kMarkdown); }
TEST(Html, AGatherStaysText) { ExpectOnlyText(Gather, Format::kHtml); }
TEST(Html, ASessionStaysText) { ExpectOnlyText(Session, Format::kHtml); }

TEST(Markdown, TheJudgeSeesMarkupThatIsNotGuarded) {
  const Page page(RenderAsGitHub("www.a.test ~~b~~ <i>c[^1]\n\n[^1]: d\n"));
  for (const char* tag : {"a", "del", "i", "sup"}) EXPECT_TRUE(page.tags.contains(tag)) << tag;
}

TEST(Formats, EachFootnoteIsReferencedAndDefinedUnderItsOwnNumber) {
  for (const auto tell : {Gather, Session}) {
    Hostile hostile(1);
    Story story;
    const Report report = tell(story, [&hostile] { return hostile.Next(); });
    const std::string github = RenderAsGitHub(Written(report, Format::kMarkdown));
    const std::string page = Written(report, Format::kHtml);
    for (const Claim& claim : report.claims()) {
      const std::string n = absl::StrCat(claim.ref());
      EXPECT_THAT(github,
                  HasSubstr(absl::StrCat("id=\"fnref-", n, "\" data-footnote-ref>", n, "<")));
      EXPECT_THAT(github, HasSubstr(absl::StrCat("<li id=\"fn-", n, "\">\n<p>source: <code>")));
      for (const char* link : {"id=\"finding-", "href=\"#finding-"}) {
        EXPECT_THAT(page, HasSubstr(absl::StrCat(link, n, "\"")));
      }
    }
  }
}

std::string SummaryAsHtml(const std::string& markdown, Format format) {
  const std::string content = RenderSummary(markdown, /*findings=*/2, format);
  return format == Format::kHtml ? content : RenderAsGitHub(content);
}

TEST(Summary, IsRenderedWithItsCitations) {
  for (const Format format : {Format::kMarkdown, Format::kHtml}) {
    const std::string html = SummaryAsHtml(
        "## Impact\n**Slow** [1] and[^2], not [3] or `[1]`; see https://a.test/x.\n\n- "
        "a\n\n```py\nif a[0]: b\n```\n"
        "| c |\n|---|\n| [1, 2] |\n",
        format);
    for (const char* part :
         {"<h3>Impact</h3>", R"(<strong>Slow</strong> <a href="#finding-1">[1]</a>)",
          R"(and<a href="#finding-2">[2]</a>, not [3] or <code>[1]</code>)",
          R"(<a href="https://a.test/x">)", "<li>a</li>", ">if a[0]: b", "<th>c</th>",
          R"([1]</a><a href="#finding-2">[2]</a></td>)"}) {
      EXPECT_THAT(html, HasSubstr(part));
    }
  }
}

TEST(Summary, HasNoHtmlImageOrLinkThatRuns) {
  for (const Format format : {Format::kMarkdown, Format::kHtml}) {
    const std::string html = SummaryAsHtml(
        "**a** <b onclick=x>b</b> ![c](http://a.test/c.png) [d](javascript:go) [e](data:,x) "
        "&#x202e;\n\n<script>f</script>",
        format);
    EXPECT_THAT(html, HasSubstr("<strong>a</strong> &lt;b onclick=x&gt;b&lt;/b&gt; c d e \\u202e"));
    EXPECT_THAT(html, HasSubstr("&lt;script&gt;f"));
  }
}

TEST(Summary, OfAnyTextVerifiesAndLeavesTheRestOfThePageAlone) {
  Story story;
  story.StartGather(1);
  story.Answer(0, "boats", {"3 boats"});
  Hostile hostile(1);
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const Format format = round % 2 == 0 ? Format::kMarkdown : Format::kHtml;
    const std::string content = story.Written(format, {.summary = hostile.Next() + hostile.Next()});
    EXPECT_THAT(story.Problems(content), IsEmpty()) << content;
    Page page(format == Format::kHtml ? content : RenderAsGitHub(content));
    EXPECT_EQ(page.tags["h2"], 3) << content;
    EXPECT_EQ(page.tags["script"] + page.tags["img"] + page.tags["!--"], 0) << content;
  }
}

}  // namespace
}  // namespace sandy::report::formats_test
