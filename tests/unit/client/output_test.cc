#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/common/terminal_filter.h"
#include "client/runs/transcript.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "sandyctl/format.h"
#include "sandyctl/output_printer.h"

namespace sandy::client::output_test {
namespace {

using ::testing::ElementsAre;

constexpr unsigned kSeeds = 1000;

// Text made of the pieces that the filter and the line rules care about.
std::string HostileText(std::mt19937& random) {
  static const std::vector<std::string> pieces = {
      "a",   "word", " ",  "\t",   "\n",   "\n",       "\r",       "\r\n", "é",        "€",
      "😀",  "\x1b", "[",  "]",    "31m",  "\x1b[",    "\x1b]0;",  "\a",   "\x1b\\",   "[-->",
      "[--", "\xff", "\b", "\x7f", "\xe2", "\xe2\x82", "\xc2\x9b", "\x80", "\xf0\x9f", {'\0'}};
  std::string text;
  for (size_t count = random() % 60; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

std::vector<std::string> Chunks(const std::string& text, std::mt19937& random) {
  std::vector<std::string> chunks;
  for (size_t at = 0; at < text.size(); at += chunks.back().size()) {
    chunks.push_back(text.substr(at, random() % 5));
  }
  return chunks;
}

TEST(StripEscapes, RemovesSequencesAndKeepsText) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"plain\ttext é€😀\n", "plain\ttext é€😀\n"},
      {"\x1b[1;31mred\x1b[0m", "red"},
      {"a\x1b]0;title\az", "az"},
      {"a\x1b]52;c;Y2xpcA==\x1b\\z", "az"},
      {"a\x1bPdevice\x1b\\z", "az"},
      {"a\x1b(Bz", "az"},
      {"a\xc2\x9b?25lz", "a?25lz"},
      {"a\x1b]never closed\nnext", "a\nnext"},
      {"real\rfake", "real\nfake"},
      {"one\r\ntwo", "one\ntwo"},
      {"x\b\a\x7fy", "xy"},
      {"\xffz\xe2\x82", "\uFFFDz\uFFFD\uFFFD"},
      {"\u00a0\u00bf", "\u00a0\u00bf"},
  };
  for (const auto& [input, expected] : cases) EXPECT_EQ(StripEscapes(input), expected);
}

TEST(TerminalFilter, GivesHarmlessTextHoweverItIsChunked) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::string input = HostileText(random);
    TerminalFilter filter;
    std::string text;
    for (const std::string& chunk : Chunks(input, random)) text += filter.Add(chunk);
    text += filter.Finish();

    ASSERT_EQ(text, StripEscapes(input));
    for (const absl::string_view piece : absl::StrSplit(text, absl::ByAnyChar("\t\n"))) {
      ASSERT_EQ(Printable(piece), piece);
    }
  }
}

TEST(Transcript, FollowsTheLineRules) {
  std::vector<std::string> progress;
  Transcript transcript([&](const std::string& message) { progress.push_back(message); });
  transcript.AddStdout("  first  \n\n \t\nsec");
  transcript.AddStderr("warning\n[--> from the shell\n");
  transcript.AddStdout("ond\n[-->  step one \nsays [--> nothing\nlast");
  transcript.AddStderr("unfinished");
  EXPECT_EQ(transcript.Finish(),
            "  first\n[err] warning\n[--> from the shell\nsecond\n[-->  step one\n"
            "says [--> nothing\nlast\n[err] unfinished\n");
  EXPECT_THAT(progress, ElementsAre("from the shell", "step one"));
}

TEST(Transcript, KeepsEachStreamWholeHoweverTheyInterleave) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::string out = HostileText(random);
    // A line of progress does not show which stream it came from.
    const std::string err = absl::StrReplaceAll(HostileText(random), {{"-->", ""}});
    const std::vector<std::string> outs = Chunks(out, random);
    const std::vector<std::string> errs = Chunks(err, random);
    Transcript mixed;
    for (size_t o = 0, e = 0; o < outs.size() || e < errs.size();) {
      if (o < outs.size() && random() % 2 == 0) mixed.AddStdout(outs[o++]);
      if (e < errs.size() && random() % 2 == 0) mixed.AddStderr(errs[e++]);
    }
    std::string mixed_out;
    std::string mixed_err;
    const std::string text = mixed.Finish();
    for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      absl::StrAppend(absl::StartsWith(line, "[err] ") ? &mixed_err : &mixed_out, line, "\n");
    }

    Transcript only_out;
    only_out.AddStdout(out);
    Transcript only_err;
    only_err.AddStderr(err);
    ASSERT_EQ(mixed_out, only_out.Finish());
    ASSERT_EQ(mixed_err, only_err.Finish());
  }
}

TEST(CutMiddle, CutsOnlyPastTheLimitAndBetweenLines) {
  const std::string text = "line 1\nline 2\nline 3\nline 4\nline 5\nline 6\n";
  EXPECT_EQ(CutMiddle(text, text.size(), "see x"), text);
  EXPECT_EQ(CutMiddle(text, 32, "see x"),
            "line 1\nline 2\n[sandy] output cut: 14 of 42 bytes are left out here; see x\n"
            "line 5\nline 6\n");
}

TEST(CutMiddle, NeverSplitsACharacter) {
  std::string text;
  for (int i = 0; i < 100; ++i) text += "a😀é€";
  for (size_t limit = 8; limit < 200; ++limit) {
    const std::string cut = CutMiddle(text, limit, "");
    const std::vector<std::string> parts = absl::StrSplit(cut, '\n');
    ASSERT_EQ(ToValidUtf8(cut), cut);
    ASSERT_EQ(parts.size(), 3);
    EXPECT_TRUE(absl::StartsWith(text, parts[0]) && absl::EndsWith(text, parts[2]));
    EXPECT_LE(parts[0].size() + parts[2].size(), limit);
    EXPECT_GE(parts[0].size() + parts[2].size() + 7, limit);
  }
}

TEST(OutputPrinter, MovesProgressLinesAndChangesNoOtherByte) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::string input = HostileText(random);
    std::string plain;
    std::string progress;
    for (size_t at = 0; at < input.size();) {
      const size_t end = std::min(input.find('\n', at), input.size() - 1) + 1;
      const std::string line = input.substr(at, end - at);
      (absl::StartsWith(line, "[-->") ? progress : plain) += line;
      at = end;
    }

    FdPair out = *MakePipe();
    FdPair err = *MakePipe();
    ctl::OutputPrinter printer(out.second.get(), err.second.get());
    for (const std::string& chunk : Chunks(input, random))
      ASSERT_TRUE(printer.AddStdout(chunk).ok());
    ASSERT_TRUE(printer.Finish(/*message_follows=*/false).ok());
    out.second.Reset();
    err.second.Reset();
    ASSERT_EQ(*ReadAll(out.first.get(), input.size()), plain);
    ASSERT_EQ(*ReadAll(err.first.get(), input.size()), progress);
  }
}

TEST(FormatTable, AlignsByColumnsOnScreenAndEscapesCells) {
  EXPECT_EQ(ctl::FormatTable({{"NAME", "X"}, {"é", ""}, {"日本語", "\x1b[2J\n"}}),
            "NAME    X\n"
            "é       -\n"
            "日本語  \\u001b[2J\\u000a\n");
}

TEST(Format, ShowsAgesAndSizes) {
  EXPECT_EQ(ctl::FormatAge(absl::Seconds(-3)), "0s");
  EXPECT_EQ(ctl::FormatAge(absl::Seconds(119)), "119s");
  EXPECT_EQ(ctl::FormatAge(absl::Minutes(90)), "90m");
  EXPECT_EQ(ctl::FormatAge(absl::Hours(47)), "47h");
  EXPECT_EQ(ctl::FormatAge(absl::Hours(72)), "3d");
  EXPECT_EQ(ctl::FormatBytes(1023), "1023 B");
  EXPECT_EQ(ctl::FormatBytes(1536), "1.5 KiB");
  EXPECT_EQ(ctl::FormatBytes(uint64_t{5} << 30), "5.0 GiB");
}

}  // namespace
}  // namespace sandy::client::output_test
