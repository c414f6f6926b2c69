#pragma once

#include <grpcpp/server_builder.h>

#include "rpc/health.grpc.pb.h"
#include "server/rpc/event_loop.h"
#include "server/rpc/resources.h"
#include "sortwire/v1/service.grpc.pb.h"

namespace sortwire::server {

// Ties each method to the class of its calls.
class Services {
 public:
  void add_to(grpc::ServerBuilder& builder) { builder.RegisterService(&sort_).RegisterService(&health_); }
  void serve(Resources& resources, EventLoop& loop);

 private:
  using Api = v1::SortService;
  // The calls that carry bulk take their messages unparsed: see proto/payload.h.
  using Sort = Api::WithRawMethod_StreamSort<Api::WithRawMethod_WriteBuffer<Api::WithRawMethod_ReadBuffer<
      Api::WithAsyncMethod_Sort<Api::WithAsyncMethod_Argsort<Api::WithAsyncMethod_TopK<
          Api::WithAsyncMethod_OpenBuffer<Api::WithAsyncMethod_GetServerInfo<Api::Service>>>>>>>>;
  using Health = grpc::health::v1::Health::AsyncService;

  Sort sort_;
  Health health_;
};

}  // namespace sortwire::server
