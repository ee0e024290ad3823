// What a new gateway starts with: its jail and its first message.
#pragma once

#include "lib/base/limits.h"
#include "sandyd/gateways/gateway_link.h"

namespace sandy {

// The most that a gateway masks in one call. It applies both before and after masking.
inline constexpr size_t kMaxTextsBytes = 64 * kMiB;

// The gateway's root holds its own code, the resolver's settings and two files of data.
absl::StatusOr<JailPlan> PlanGatewayJail(const Installation& installation,
                                         const v1::NetworkSettings& network, const Image& image,
                                         ResolverFiles& resolver);

absl::StatusOr<gateway::ToGateway> GatewayConfiguration(const GatewaySettings& settings);

}  // namespace sandy
