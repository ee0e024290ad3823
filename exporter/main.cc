// sandy-metrics serves sandyd's metrics to Prometheus. It is a separate, unprivileged process, so
// that root parses no HTTP.

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <csignal>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>

#include "client/common/process.h"
#include "client/rpc/daemon.h"
#include "client/views/run_report.h"
#include "lib/base/default_socket.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/version.h"

namespace sandy {
namespace {

using Families = std::vector<prometheus::MetricFamily>;

prometheus::MetricFamily ToFamily(const v1::Metric& metric) {
  using Type = prometheus::MetricType;
  const Type type = metric.kind() == v1::Metric::COUNTER     ? Type::Counter
                    : metric.kind() == v1::Metric::HISTOGRAM ? Type::Histogram
                                                             : Type::Gauge;
  prometheus::MetricFamily family = {metric.name(), metric.help(), type};
  for (const v1::Metric::Sample& sample : metric.samples()) {
    prometheus::ClientMetric& out = family.metric.emplace_back();
    if (!metric.label().empty()) out.label.push_back({metric.label(), sample.label()});
    out.counter.value = out.gauge.value = out.histogram.sample_sum = sample.value();
    for (const v1::Metric::Bucket& bucket : metric.buckets()) {
      out.histogram.bucket.push_back({bucket.cumulative_count(), bucket.upper_bound()});
      out.histogram.sample_count = bucket.cumulative_count();
    }
  }
  return family;
}

Families ToFamilies(const absl::StatusOr<v1::Metrics>& reply) {
  v1::Metrics metrics = reply.value_or(v1::Metrics());
  v1::Metric& up = *metrics.add_metrics();
  up.set_name("sandy_up");
  up.set_help("1 if sandyd gave its metrics.");
  up.add_samples()->set_value(reply.ok() ? 1 : 0);
  Families families;
  for (const v1::Metric& metric : metrics.metrics()) families.push_back(ToFamily(metric));
  return families;
}

class Source final : public prometheus::Collectable {
 public:
  explicit Source(client::Daemon daemon) : daemon_(std::move(daemon)) {}

  Families Collect() const override {
    const absl::StatusOr<v1::Metrics> reply = daemon_.GetMetrics();
    LogIfError(reply.status(), "warning");
    return ToFamilies(reply);
  }

 private:
  const client::Daemon daemon_;
};

absl::Status PrintOnce(const client::Daemon& daemon) {
  ASSIGN_OR_RETURN(const v1::Metrics metrics, daemon.GetMetrics());
  return WriteAll(STDOUT_FILENO, prometheus::TextSerializer().Serialize(ToFamilies(metrics)));
}

absl::Status Serve(const client::Daemon& daemon, const std::string& address) {
  if (geteuid() == 0)
    return absl::InvalidArgumentError(
        "--listen is refused to root; run it as a user in the policy's metrics.readers");
  // A port alone would mean every interface.
  if (address.find(':') == std::string::npos) {
    return absl::InvalidArgumentError(Quote(address) +
                                      " is not ADDRESS:PORT, such as 127.0.0.1:9464");
  }
  sigset_t stop;
  sigemptyset(&stop);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&stop, signal);
  RETURN_IF_ERROR(Sys(sigprocmask(SIG_BLOCK, &stop, nullptr), "block signals"));
  try {
    const auto source = std::make_shared<Source>(daemon);
    prometheus::Exposer exposer(address);
    exposer.RegisterCollectable(source);
    Log(absl::StrCat("serving /metrics on port ", exposer.GetListeningPorts().at(0)));
    int signal = 0;
    sigwait(&stop, &signal);
    return absl::OkStatus();
  } catch (const std::exception&) {
    return absl::InternalError("cannot listen on " + Quote(address) +
                               "; it is malformed, in use, or not this host's");
  }
}

}  // namespace
}  // namespace sandy

int main(int argc, char** argv) {
  CLI::App app("Prints Sandy's metrics in Prometheus's format, or serves them.", "sandy-metrics");
  app.set_version_flag("-V,--version", absl::StrCat("sandy-metrics ", sandy::Version()));
  std::string socket;
  app.add_option(
         "--socket", socket,
         absl::StrCat("sandyd's socket (default: $SANDY_SOCKET, then ", sandy::kDefaultSocket, ")"))
      ->type_name("PATH");
  std::string address;
  const CLI::Option* listens =
      app.add_option("--listen", address, "Serve /metrics here, such as 127.0.0.1:9464")
          ->type_name("ADDRESS:PORT");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const sandy::client::Daemon daemon(socket);
  absl::Status status = sandy::client::PrepareProcess();
  if (status.ok()) status = *listens ? sandy::Serve(daemon, address) : sandy::PrintOnce(daemon);
  sandy::LogIfError(status, "error");
  return sandy::client::ExitCode(status);
}
