#include "gateway/http/http_parser.h"

#include <algorithm>
#include <limits>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <boost/beast/http/basic_parser.hpp>

#include "gateway/limits.h"

namespace sandy::gateway {

class HttpParser::Impl {
 public:
  virtual ~Impl() = default;
  virtual absl::Status Feed(std::string& input, std::string& body) = 0;
  virtual absl::Status FeedEnd() = 0;
  virtual bool head_done() const = 0;
  virtual bool done() const = 0;
  virtual const Head& head() const = 0;
};

namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

// A chunked body ends with at least "0\r\n\r\n". Once Beast 1.81 has seen a part of that, it fails
// an assertion if it is called again with less than the whole.
constexpr size_t kShortestEnd = 5;

absl::string_view View(Text text) { return {text.data(), text.size()}; }

absl::Status TooLarge() {
  return absl::InvalidArgumentError(absl::StrCat("the HTTP head exceeds the limit of ", kMaxHeaders,
                                                 " headers in ", kMaxHeadBytes / kKiB, " KiB"));
}

// Beast tolerates some framings that other parsers read differently.
absl::Status CheckFraming(const Headers& headers) {
  const auto framings = std::ranges::count_if(headers, [](const Header& field) {
    return field.name == "content-length" || field.name == "transfer-encoding";
  });
  if (framings > 1 || absl::StrContains(headers.Get("content-length"), ',') ||
      (headers.Has("transfer-encoding") &&
       !absl::EqualsIgnoreCase(headers.Get("transfer-encoding"), "chunked"))) {
    return absl::InvalidArgumentError(
        "ambiguous HTTP framing: send one Content-Length, or Transfer-Encoding: chunked");
  }
  return absl::OkStatus();
}

template <bool kIsRequest>
class BeastParser final : public HttpParser::Impl, private http::basic_parser<kIsRequest> {
 public:
  explicit BeastParser(bool skip_body) {
    this->header_limit(kMaxHeadBytes);
    this->body_limit(std::numeric_limits<uint64_t>::max());
    this->skip(skip_body);
  }

  absl::Status Feed(std::string& input, std::string& body) override {
    if (starved_ && input.size() < kShortestEnd) return absl::OkStatus();
    body_ = &body;
    const bool in_head = !head_done();
    size_t used = 0;
    error_code error;
    while (!error && used < input.size() && !done() && in_head != head_done()) {
      used += this->put(boost::asio::buffer(input) + used, error);
    }
    input.erase(0, used);
    if (error == http::error::header_limit) return TooLarge();
    starved_ = error == http::error::need_more;
    if (starved_) {
      // Beast has no limit of its own for a chunk's extensions or for trailers.
      return input.size() > kMaxHeadBytes ? TooLarge() : absl::OkStatus();
    }
    if (error) return absl::InvalidArgumentError("malformed HTTP: " + error.message());
    return in_head && head_done() ? FinishHead() : absl::OkStatus();
  }

  absl::Status FeedEnd() override {
    error_code error;
    if (head_done()) this->put_eof(error);
    if (done() && !error) return absl::OkStatus();
    return absl::AbortedError("the connection closed before the message was complete");
  }

  bool head_done() const override { return head_done_; }
  bool done() const override { return this->is_done(); }
  const Head& head() const override { return head_; }

 private:
  absl::Status FinishHead() {
    if (const auto length = this->content_length()) head_.content_length = *length;
    head_.chunked = this->chunked();
    head_.keep_alive = this->keep_alive();
    return CheckFraming(head_.headers);
  }

  void on_request_impl(http::verb, Text method, Text target, int version, error_code&) override {
    head_.method = method;
    head_.target = target;
    head_.version = version;
    head_bytes_ += target.size();
  }
  void on_response_impl(int status, Text, int version, error_code&) override {
    head_.status = status;
    head_.version = version;
  }
  void on_field_impl(http::field, Text name, Text value, error_code& error) override {
    if (head_done_) return;
    head_bytes_ += name.size() + value.size();
    head_.headers.Add(View(name), View(value));
    if (head_.headers.size() > kMaxHeaders || head_bytes_ > kMaxHeadBytes) {
      error = http::error::header_limit;
    }
  }
  void on_header_impl(error_code&) override { head_done_ = true; }
  size_t on_body_impl(Text data, error_code&) override {
    body_->append(data.data(), data.size());
    return data.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text data, error_code& error) override {
    return on_body_impl(data, error);
  }
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Head head_;
  size_t head_bytes_ = 0;
  bool head_done_ = false;
  bool starved_ = false;
  std::string* body_ = nullptr;
};

}  // namespace

HttpParser::HttpParser(Kind kind) {
  if (kind == Kind::kRequest) {
    impl_ = std::make_unique<BeastParser<true>>(/*skip_body=*/false);
  } else {
    impl_ = std::make_unique<BeastParser<false>>(kind == Kind::kResponseToHead);
  }
}

HttpParser::~HttpParser() = default;

absl::Status HttpParser::Feed(std::string& input, std::string& body) {
  return impl_->Feed(input, body);
}
absl::Status HttpParser::FeedEnd() { return impl_->FeedEnd(); }
bool HttpParser::head_done() const { return impl_->head_done(); }
bool HttpParser::done() const { return impl_->done(); }
const Head& HttpParser::head() const { return impl_->head(); }

}  // namespace sandy::gateway
