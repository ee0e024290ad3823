#include "sandyctl/foreground_run.h"

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/process.h"
#include "client/views/snippet_result.h"
#include "lib/base/text.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

// Longer than a cancelled run is given to deliver its result.
constexpr absl::Duration kInterruptGrace = absl::Seconds(15);

// A snippet's return value and test results, which go to stdout like its output.
std::string DescribeFindings(const v1::Run& run) {
  const v1::RunResult& result = run.result();
  return absl::StrCat(
      result.snippet().has_returned() ? client::ReturnedText(result, client::kWhole) + "\n" : "",
      run.is_test() && run.has_result() ? client::TestLines(result.snippet()) : "");
}

std::string Epilogue(const client::RunReport& report) {
  if (report.detached) return client::RunNotices(report);
  const v1::RunResult& result = report.result();
  const std::string thrown = client::StripEscapes(result.snippet().error());
  return absl::StrCat(thrown.empty() ? "" : FormatLines("error: " + thrown, ""),
                      result.has_saved() ? absl::StrCat("[sandy] cached as ",
                                                        Printable(result.saved().name()), "\n")
                                         : "",
                      client::RunNotices(report), client::ReasonLine(result));
}

}  // namespace

void AwsFlags::Declare(Command& command) {
  command
      .Texts("--profile", "NAME", profiles,
             "Use this AWS profile. Repeat it for more; the first is the default")
      .Number("--imds-port", UINT16_MAX, imds_port,
              "Read AWS credentials from the IMDS server on this local port")
      .Text("--region", "REGION", region,
            "The AWS region (default: $AWS_REGION, else the profile's, else us-west-2)");
}

client::RunOptions AwsFlags::ToOptions() const {
  return {.region = region, .imds_port = static_cast<uint16_t>(imds_port), .profiles = profiles};
}

absl::StatusOr<int> RunInForeground(
    const Context& context, client::RunOptions options,
    const std::function<client::RunReport(const client::RunOptions&)>& run,
    OutputPrinter::Stdout stdout_use) {
  ASSIGN_OR_RETURN(const auto interrupts, client::Interrupts::Watch(kInterruptGrace));
  std::stop_source cancel;
  const std::stop_callback on_interrupt(interrupts->token(), [&cancel] { cancel.request_stop(); });
  options.cancel = cancel.get_token();

  if (context.json) {
    const client::RunReport report = run(options);
    if (!report.start_error.ok()) Note("error: " + Message(report.start_error));
    return FinishJson(client::ToJson(report), report.result().exit_code());
  }

  OutputPrinter printer(STDOUT_FILENO, STDERR_FILENO, stdout_use);
  absl::Status written;
  options.on_output = [&](const v1::Output& output) {
    if (output.stream() == v1::Output::STDERR) {
      printer.AddStderr(output.data());
    } else if (written.ok()) {
      written = printer.AddStdout(output.data());
      if (!written.ok()) cancel.request_stop();
    }
  };
  const client::RunReport report = run(options);
  RETURN_IF_ERROR(report.start_error);

  const std::string epilogue = Epilogue(report);
  const std::string results =
      report.detached ? report.run.id() + "\n" : DescribeFindings(report.run);
  written.Update(printer.Finish(!epilogue.empty() || !written.ok(), results));
  printer.AddStderr(epilogue);
  if (written.ok()) return report.result().exit_code();
  Note("error: the output is incomplete: stdout: " + Message(written));
  return report.result().exit_code() != 0 ? report.result().exit_code() : 1;
}

}  // namespace sandy::ctl
