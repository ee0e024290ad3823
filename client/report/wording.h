// The sentences in which a report states its facts. They are part of the format.
#pragma once

#include <vector>

#include "client/report/facts.h"
#include "client/report/line.h"

namespace sandy::report {

Line OverviewOf(const Facts& facts);

// What a run looked at, and where.
Line HeadingOf(const RunFacts& run);
Line FootnoteOf(const Finding& finding, const Facts& facts);
Line WithdrawalOf(const Finding& finding);
// Empty unless its data file is older than its run.
Line DataOriginOf(const Finding& finding, const Facts& facts);
// Empty unless the run had fetched nothing when it recorded the finding.
Line CaveatOf(const Finding& finding, const Facts& facts);
// Empty unless some reply has only its digest.
Line DigestOnlyLine(const Finding& finding, const Facts& facts);
// For a word of a record's `notKept`.
std::string WhyNotKept(const std::string& word);

// What was done and how it ended, and then who asked and who approved.
std::vector<Line> LinesOf(const Change& change, size_t number, const Facts& facts);

// The first line of the gap's detail is in the result, and then `server_words`, if there are any.
Line LineOf(const Gap& gap, const Facts& facts, View server_words);

}  // namespace sandy::report
