#include "client/common/shape_masking.h"

#include "lib/masking/text_masker.h"
#include "lib/masking/value_masker.h"

namespace sandy::client {
namespace {

masking::Rules& ShapeRules() {
  thread_local masking::Rules rules(masking::Finder::ShapesOnly());
  return rules;
}

// Returns how many secrets it masked.
uint64_t MaskInPlace(std::string* text) {
  masking::Masked masked = masking::MaskWholeText(*text, ShapeRules());
  *text = std::move(masked.text);
  return masked.count;
}

uint64_t MaskFindings(v1::SnippetResult& snippet) {
  uint64_t count = MaskInPlace(snippet.mutable_error());
  if (snippet.has_returned()) count += MaskInPlace(snippet.mutable_returned());
  for (v1::TestResult& test : *snippet.mutable_tests()) {
    count += MaskInPlace(test.mutable_name()) + MaskInPlace(test.mutable_error());
  }
  return count;
}

// Binary output is searched too, since a model is shown the text in it, as in a tar archive.
class StreamMasker {
 public:
  explicit StreamMasker(v1::Output::Stream name)
      : name_(name), masker_(ShapeRules().finder(), {.keep_length_after_nul = true}) {}

  void Add(absl::string_view bytes, bool last, const RunMasker::Listener& listener) {
    v1::RunEvent event;
    event.mutable_output()->set_stream(name_);
    std::string& masked = *event.mutable_output()->mutable_data();
    masker_.Add(bytes, last, masked).IgnoreError();  // It never fails.
    if (!masked.empty()) listener(event);
  }

  uint64_t count() const { return masker_.count(); }

 private:
  const v1::Output::Stream name_;
  masking::TextMasker masker_;
};

}  // namespace

std::string MaskShapes(absl::string_view text) {
  return masking::MaskWholeText(text, ShapeRules()).text;
}

struct RunMasker::State {
  StreamMasker out{v1::Output::STDOUT};
  StreamMasker err{v1::Output::STDERR};
};

RunMasker::RunMasker(Listener listener)
    : listener_(std::move(listener)), state_(std::make_unique<State>()) {}

RunMasker::~RunMasker() = default;

void RunMasker::Add(const v1::RunEvent& event) {
  if (event.has_output()) {
    StreamMasker& stream =
        event.output().stream() == v1::Output::STDERR ? state_->err : state_->out;
    return stream.Add(event.output().data(), /*last=*/false, listener_);
  }
  if (!event.has_finished()) return listener_(event);

  state_->out.Add("", /*last=*/true, listener_);
  state_->err.Add("", /*last=*/true, listener_);
  v1::RunEvent masked = event;
  v1::RunResult& result = *masked.mutable_finished()->mutable_result();
  const uint64_t count = state_->out.count() + state_->err.count() +
                         (result.has_snippet() ? MaskFindings(*result.mutable_snippet()) : 0);
  if (count > 0) {
    v1::MaskedValues& values = *result.add_masked();
    values.set_action("output");
    values.set_count(count);
  }
  listener_(masked);
}

}  // namespace sandy::client
