// The real server, through a stock stub with default settings.
#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <grpcpp/grpcpp.h>

#include "sortwire/v1/service.grpc.pb.h"
#include "tests/support/test_server.h"

namespace sortwire::test {

template <typename Message>
Message parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

inline void expect_result(const v1::Result& result, const std::string& expected) {
  EXPECT_EQ(result.DebugString(), parse<v1::Result>(expected).DebugString());
}

inline void expect_status(const grpc::Status& status, grpc::StatusCode code, const std::string& part) {
  EXPECT_EQ(status.error_code(), code) << part;
  EXPECT_THAT(status.error_message(), testing::HasSubstr(part));
}

class Stream {
 public:
  explicit Stream(v1::SortService::Stub& stub) : stream_(stub.StreamSort(&context_)) {}

  void send(const v1::StreamSortRequest& message) { stream_->Write(message); }
  void send(const std::string& text) { send(parse<v1::StreamSortRequest>(text)); }
  void cancel() { context_.TryCancel(); }

  v1::StreamSortResponse read() {
    EXPECT_TRUE(stream_->Read(&replies.emplace_back()));
    return replies.back();
  }

  grpc::Status finish() {
    stream_->WritesDone();
    return await_status();
  }

  grpc::Status await_status() {
    for (v1::StreamSortResponse reply; stream_->Read(&reply);) replies.push_back(reply);
    return stream_->Finish();
  }

  std::vector<v1::StreamSortResponse> replies;

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::StreamSortRequest, v1::StreamSortResponse>> stream_;
};

class StockClientTest : public testing::Test {
 protected:
  explicit StockClientTest(const std::vector<std::string>& flags = {"--devices", "cpu", "--host-memory",
                                                                    "256MiB"})
      : server(flags) {}

  template <typename Request, typename Response>
  grpc::Status call(grpc::Status (v1::SortService::Stub::*method)(grpc::ClientContext*, const Request&,
                                                                  Response*),
                    const Request& request) {
    grpc::ClientContext context;
    Response response;
    grpc::Status status = (stub.*method)(&context, request, &response);
    result = response.result();
    return status;
  }

  grpc::Status sort(const std::string& text) {
    return call(&v1::SortService::Stub::Sort, parse<v1::SortRequest>(text));
  }
  grpc::Status argsort(const std::string& text) {
    return call(&v1::SortService::Stub::Argsort, parse<v1::ArgsortRequest>(text));
  }
  grpc::Status top_k(const std::string& text) {
    return call(&v1::SortService::Stub::TopK, parse<v1::TopKRequest>(text));
  }

  grpc::Status group(const std::string& text) {
    return call(&v1::SortService::Stub::Group, parse<v1::GroupRequest>(text));
  }
  grpc::Status rank(const std::string& text) {
    return call(&v1::SortService::Stub::Rank, parse<v1::RankRequest>(text));
  }

  grpc::Status stream(const std::vector<std::string>& messages) {
    Stream call(stub);
    for (const std::string& message : messages) call.send(message);
    return call.finish();
  }

  uint64_t memory_in_use() const { return server.memory_in_use(); }

  TestServer server;
  std::shared_ptr<grpc::Channel> channel =
      grpc::CreateChannel(server.process.address(), grpc::InsecureChannelCredentials());
  v1::SortService::Stub stub{channel};
  v1::Result result;
};

}  // namespace sortwire::test
