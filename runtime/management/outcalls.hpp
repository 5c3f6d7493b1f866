// HTTPS outcalls, which wait for the embedder's answer.
#pragma once

#include "runtime/execution/driver.hpp"

namespace tally::runtime {

/// As Subnet's `answer_http_request` and `answer_http_request_by_node`.
void answer_outcall(Driver& driver, u64 id, const HttpAnswer& answer);
void answer_outcall_by_node(Driver& driver, u64 id, std::span<const HttpAnswer> answers);

void time_out_outcalls(SubnetState& subnet);

// Shared by the checks of a request and of its answers.

/// Why these headers and this body are too many or too large, if they are.
std::optional<std::string> broken_limit(std::span<const HttpHeader> headers, ByteView body);
u64 size_of(std::span<const HttpHeader> headers, ByteView body);
/// The part of an outcall's usage that its request decides. The fields for the response are zero.
abi::OutcallUsage usage_of(const Outcall& outcall);

}  // namespace tally::runtime
