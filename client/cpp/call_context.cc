#include "client/cpp/call_context.h"

#include <algorithm>

#include "wire/headers.h"

namespace sortwire::client {
namespace {

using Header = Metadata::value_type;

// Much later deadlines overflow the clock.
constexpr std::chrono::milliseconds kForever = std::chrono::years(30);

}  // namespace

void check_metadata(const Metadata& metadata, const Credentials& credentials) {
  for (size_t i = 0; i < metadata.size(); ++i) {
    const auto& [name, value] = metadata[i];
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos ||
        name.starts_with("grpc-") || name.starts_with("sortwire-")) {
      throw InvalidArgument("metadata[", i,
                            "] has a bad name; expected lower-case letters, digits, dots, dashes and ",
                            "underscores, that do not start with grpc- or sortwire-");
    }
    if (!name.ends_with("-bin") &&
        !std::ranges::all_of(value, [](char letter) { return letter >= ' ' && letter <= '~'; }))
      throw InvalidArgument("the header ", name,
                            " is not printable ASCII; for other bytes, end its name with -bin");
    if (name == wire::kRequestIdKey && !wire::is_request_id(value))
      throw InvalidArgument("the header ", name,
                            " must have 1 to 64 letters, digits, dots, dashes and underscores");
    if (name == wire::kAuthorizationKey && !credentials.token_file.empty())
      throw InvalidArgument("the header ", name, " would be sent twice; leave out it or the token file");
  }
}

Metadata merge(Metadata earlier, const Metadata& later) {
  std::erase_if(earlier, [&](const Header& header) {
    return std::ranges::count(later, header.first, &Header::first) != 0;
  });
  earlier.insert(earlier.end(), later.begin(), later.end());
  return earlier;
}

CallContext CallContext::of(const ClientOptions& client, const CallOptions& call) {
  Metadata metadata = merge(client.metadata, call.metadata);
  // A call that times out gets no trailer, so the id must be known beforehand.
  if (std::ranges::count(metadata, wire::kRequestIdKey, &Header::first) == 0)
    metadata.emplace_back(wire::kRequestIdKey, wire::make_request_id());
  CallContext context{.stop = call.stop,
                      .can_be_cancelled = call.stop.stop_possible(),
                      .metadata = std::make_shared<Metadata>(std::move(metadata))};
  if (call.deadline) {
    if (*call.deadline < Clock::now() + kForever) context.deadline = *call.deadline;
  } else if (client.timeout && *client.timeout < kForever) {
    context.deadline = Clock::now() + *client.timeout;
  }
  return context;
}

const std::string& CallContext::request_id() const {
  return std::ranges::find(*metadata, wire::kRequestIdKey, &Header::first)->second;
}

}  // namespace sortwire::client
