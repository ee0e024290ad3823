// Fills the boxes beside findings and changes, from recorded bodies and from data files. Those can
// expire or change, so a box also says what a verifier can accept once they have.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "client/report/page.h"

namespace sandy::report {

class Boxes {
 public:
  Boxes(const PageSources& sources, Format format)
      : sources_(sources), format_(format), markup_(Markup::Of(format)) {}

  // These take the findings in order.
  absl::StatusOr<Part> CodeOf(size_t run_index, size_t ref, Fold fold);
  Part CallsOf(size_t run_index, size_t ref, Fold fold) const;
  absl::StatusOr<Part> DataOf(const Finding& finding, const CitedFile& cited);

  // For a finding of a gather. The second is empty unless the text has rows or a time series.
  absl::StatusOr<Part> ArgumentsOf(const Finding& finding, Fold fold) const;
  Part DataInText(const Finding& finding, View text) const;

  absl::StatusOr<Part> RequestOf(const Change& change, size_t number) const;

 private:
  struct Data {
    size_t first_ref = 0;
    absl::Status missing;
    bool is_changed = false;
    bool has_secret = false;
    std::string excerpt;  // As the content of a box.
  };

  absl::StatusOr<Data> LookAt(const CitedFile& cited, size_t ref) const;
  absl::StatusOr<Exhibit> ReadRequest(size_t run, evidence::Source::Kind kind,
                                      const std::string& sha256) const;
  // `not_kept` is the record's word, if it has one.
  absl::StatusOr<Part> OfBody(Part part, const Frame& frame, const absl::StatusOr<Exhibit>& exhibit,
                              const std::string& sha256, const std::string& not_kept) const;
  std::string Boxed(const Frame& frame, const Exhibit& exhibit) const;

  const PageSources& sources_;
  const Format format_;
  const Markup& markup_;
  std::optional<size_t> code_run_;
  absl::StatusOr<Exhibit> code_;  // That run's.
  std::map<CitedFile, Data> data_;
};

}  // namespace sandy::report
