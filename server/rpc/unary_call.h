#pragma once

#include <algorithm>

#include "proto/limits.h"
#include "server/rpc/decode.h"
#include "server/rpc/encode.h"
#include "server/rpc/job_call.h"

namespace sortwire::server {

// Sort, Argsort or TopK.
class UnaryCall final : public JobCall<grpc::ServerUnaryReactor> {
 public:
  template <typename Request, typename Response>
  static grpc::ServerUnaryReactor* start(Resources resources, const Request& request, Response& response) {
    auto* call = new UnaryCall(resources, *response.mutable_result(), *response.mutable_report());
    call->step([&] { call->run(decode(request, Delivery::kInline)); });
    return call;
  }

 private:
  UnaryCall(Resources resources, v1::Result& result, v1::Report& report)
      : JobCall(resources), result_(result), report_(report) {}

  void run(DecodedRequest request) {
    request_ = std::move(request);
    admit(request_.shape);
    std::ranges::copy(request_.row_offsets.data, job().row_offsets().begin());
    std::ranges::copy(request_.row_k.data, job().row_k().begin());
    job().plan();
    if (!wire::fits_one_message(job().result_bytes(), request_.columns.size())) {
      throw TooLarge("the result would take ", job().result_bytes(), " bytes, too many for one reply of ",
                     format_bytes(wire::kMaxMessageBytes), "; use StreamSort");
    }
    for (size_t i = 0; i < request_.columns.size(); ++i)
      std::ranges::copy(request_.columns[i].data, job().input(i).begin());
    start_job();
  }

  void reply(const Report& report) override {
    encode_result(job(), request_, result_);
    encode_report(report, report_);
    finish(grpc::Status::OK);
  }

  DecodedRequest request_;
  v1::Result& result_;
  v1::Report& report_;
};

}  // namespace sortwire::server
