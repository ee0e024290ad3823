#include "sandyd/runs/inputs.h"

#include <algorithm>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/evidence/not_kept.h"
#include "policy/languages.h"
#include "sandyd/evidence/host_key.h"

namespace sandy {
namespace {

FileSet CodeOf(const ValidatedRun& validated) {
  if (!validated.snippet) return validated.workspace.scripts;
  FileSet files = {{"code", validated.snippet->code}};
  if (validated.snippet->tests) files["tests"] = *validated.snippet->tests;
  return files;
}

// Masks each text in place. The gateway takes a NUL as the end of a text, so a binary file goes to
// it as several.
absl::Status MaskEach(GatewayLink& gateway, const std::vector<std::string*>& texts) {
  std::string joined;
  for (const std::string* text : texts) joined.append(*text).push_back('\0');
  gateway::MaskTexts request;
  request.set_rules(gateway::MaskTexts::SHAPES_ONLY);
  ASSIGN_OR_RETURN(const MaskedTexts masked, gateway.Mask(std::move(request), std::move(joined)));
  if (masked.count == 0) return absl::OkStatus();

  absl::string_view rest = masked.texts;
  for (std::string* text : texts) {
    size_t end = 0;
    for (ptrdiff_t left = std::ranges::count(*text, '\0') + 1; left > 0; --left, ++end) {
      end = rest.find('\0', end);
      if (end == absl::string_view::npos) return absl::InternalError("the gateway dropped a text");
    }
    *text = std::string(rest.substr(0, end - 1));
    rest.remove_prefix(end);
  }
  return absl::OkStatus();
}

void DescribeSettings(const ValidatedRun& validated, v1::RunInputs& inputs) {
  for (const RunAccess::Account& account : validated.access.accounts) {
    v1::RunInputs::Account& described = *inputs.add_accounts();
    described.set_profile(account.identity.profile());
    described.set_region(account.region.name.str());
    described.set_fips(account.variant.fips());
    described.set_dual_stack(account.variant.dual_stack());
    described.set_from_imds(!account.identity.has_placeholder());
  }
  const ClusterAccess& clusters = validated.access.clusters;
  for (const ClusterAccess::Context& context : clusters.contexts) {
    v1::RunInputs::Context& described = *inputs.add_contexts();
    described.set_name(context.target.context());
    described.set_namespace_(context.default_namespace);
  }
  for (const gateway::UnusableContext& context : clusters.unusable) {
    inputs.add_contexts()->set_name(context.context());
  }
  inputs.set_current_context(clusters.current);
  const v1::Grant& grant = validated.grant;
  if (!grant.prometheus().empty()) inputs.set_prometheus_url(grant.prometheus(0).url());
  if (!grant.loki().empty()) inputs.set_loki_url(grant.loki(0).url());
  *inputs.mutable_secret_names() = grant.masking().secret_names();
  *inputs.mutable_plain_names() = grant.masking().plain_names();
  *inputs.mutable_libraries() = grant.libraries();
}

absl::StatusOr<KeptInputs> TryKeepInputs(const ValidatedRun& validated, GatewayLink& gateway,
                                         RunEvidence& kept) {
  const FileSet original = CodeOf(validated);
  FileSet files = original;
  std::vector<std::string> args = validated.args;
  std::vector<std::string*> texts;
  for (auto& [path, content] : files) texts.push_back(&content);
  for (std::string& argument : args) texts.push_back(&argument);
  RETURN_IF_ERROR(MaskEach(gateway, texts));

  std::string not_kept;
  const auto keep = [&](const std::string& content) {
    if (std::string why = kept.Keep(content); not_kept.empty()) not_kept = std::move(why);
    return Sha256Hex(content);
  };
  v1::RunInputs inputs;
  inputs.set_language(policy::LanguageName(validated.runtime->language()));
  if (validated.script) inputs.set_script(validated.script->str());
  for (const auto& [path, content] : files) {
    v1::RunInputs::File& file = *inputs.add_files();
    file.set_path(path);
    file.set_sha256(keep(content));
    file.set_masked(content != original.at(path));
  }
  for (const std::string& argument : args) inputs.add_args(ToValidUtf8(argument));
  inputs.set_args_masked(args != validated.args);
  inputs.set_seed(validated.seed);
  DescribeSettings(validated, inputs);
  ASSIGN_OR_RETURN(const std::string json, ToJsonText(inputs));

  std::string sha256 = keep(json);
  return KeptInputs{std::move(sha256), not_kept};
}

}  // namespace

KeptInputs KeepInputs(const ValidatedRun& validated, GatewayLink& gateway, RunEvidence& kept) {
  const absl::StatusOr<KeptInputs> inputs = TryKeepInputs(validated, gateway, kept);
  LogIfError(inputs.status(), "keep a run's code");
  return inputs.value_or(KeptInputs{.not_kept = evidence::kUnmasked});
}

audit::Fields FieldsForRunEnd(KeptInputs inputs, const std::string& clock, RunEvidence& kept) {
  if (!clock.empty() && inputs.not_kept.empty()) inputs.not_kept = kept.Keep(clock);
  return {{"inputsSha256", inputs.sha256},
          {"clockSha256", clock.empty() ? "" : Sha256Hex(clock)},
          {"notKept", inputs.not_kept}};
}

}  // namespace sandy
