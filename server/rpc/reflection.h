// Standard reflection. gRPC's own would be outside the token check and the limits on calls.
#pragma once

#include "server/rpc/call.h"

namespace sortwire::server {

class ReflectionCall final : public Handler {
 public:
  using Handler::Handler;
  void start() override;
};

}  // namespace sortwire::server
