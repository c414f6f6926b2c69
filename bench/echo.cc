// The peer for the wire benchmarks: a plain protobuf gRPC service that moves an argsort's bytes and sorts
// nothing. Its server keeps nothing of what it receives, and answers with one message that it made in
// advance.
//
//   sortwire-echo sync|callback                                            serves; prints its address
//   sortwire-echo unary|stream ADDRESS BYTES CONNECTIONS CALLERS SECONDS   prints figures as JSON

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cpp/in_parallel.h"
#include "kernels/cpu/array.h"
#include "sortwire/v1/service.grpc.pb.h"
#include "wire/limits.h"
#include "wire/runtime.h"
#include "wire/status.h"

namespace sortwire::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Stub = v1::SortService::Stub;

void answer(const v1::ArgsortRequest& request, v1::ArgsortResponse& response) {
  *response.mutable_result()->mutable_indices() = request.keys(0).data();
}

// For small calls either of gRPC's two APIs may be the faster, so both are measured.
class CallbackEcho final : public v1::SortService::CallbackService {
  grpc::ServerUnaryReactor* Argsort(grpc::CallbackServerContext* context, const v1::ArgsortRequest* request,
                                    v1::ArgsortResponse* response) override {
    answer(*request, *response);
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }
};

class SyncEcho final : public v1::SortService::Service {
 public:
  SyncEcho() { reply_.mutable_chunk()->mutable_data()->resize(wire::kChunkBytes); }

  grpc::Status Argsort(grpc::ServerContext* /*context*/, const v1::ArgsortRequest* request,
                       v1::ArgsortResponse* response) override {
    answer(*request, *response);
    return grpc::Status::OK;
  }

  grpc::Status StreamSort(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::StreamSortResponse, v1::StreamSortRequest>* stream) override {
    uint64_t count = 0;
    for (v1::StreamSortRequest message; stream->Read(&message);) ++count;
    while (count-- > 0) stream->Write(reply_);
    return grpc::Status::OK;
  }

 private:
  v1::StreamSortResponse reply_;
};

template <typename Echo>
void serve() {
  Echo echo;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port).RegisterService(&echo);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  std::cout << "127.0.0.1:" << port << '\n' << std::flush;
  std::cin.get();
}

void call_unary(Stub& stub, std::string_view input, char* output) {
  grpc::ClientContext context;
  v1::ArgsortRequest request;
  v1::ArgsortResponse response;
  request.add_keys()->mutable_data()->mutable_raw()->assign(input);
  wire::Ending::of(stub.Argsort(&context, request, &response), context).throw_unless_ok();
  std::ranges::copy(response.result().indices().raw(), output);
}

void call_stream(Stub& stub, std::string_view input, char* output) {
  grpc::ClientContext context;
  const auto stream = stub.StreamSort(&context);
  v1::StreamSortRequest request;
  for (size_t sent = 0; sent < input.size(); sent += wire::kChunkBytes) {
    request.mutable_chunk()->mutable_data()->assign(input.substr(sent, wire::kChunkBytes));
    stream->Write(request);
  }
  stream->WritesDone();
  for (v1::StreamSortResponse response; stream->Read(&response);)
    output = std::ranges::copy(response.chunk().data(), output).out;
  wire::Ending::of(stream->Finish(), context).throw_unless_ok();
}

// A lone caller's stream is divided among the connections. Several callers have one connection each.
void call(const std::string& address, bool streams, uint64_t bytes, size_t connections, size_t callers,
          double seconds) {
  const size_t count = streams && callers == 1 ? connections : 1;
  if (streams && bytes % (count * wire::kChunkBytes) != 0)
    throw InvalidArgument("BYTES must be whole chunks for each stream");
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  std::vector<std::unique_ptr<Stub>> stubs(connections);
  for (auto& stub : stubs) {
    const auto channel = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
    channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(10));
    stub = v1::SortService::NewStub(channel);
  }
  Array<char> input(bytes);
  std::ranges::fill(input, 'x');
  const auto time_one = [&](size_t caller) {
    const Clock::time_point start = Clock::now();
    Array<char> output(bytes);
    client::in_parallel(count, [&](size_t i) {
      const size_t share = bytes / count;
      (streams ? call_stream : call_unary)(*stubs[(caller + i) % connections], {&input[i * share], share},
                                           &output[i * share]);
    });
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  time_one(0);
  std::vector<std::vector<double>> latencies(callers);
  const Clock::time_point start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  client::in_parallel(callers, [&](size_t caller) {
    while (elapsed() < seconds) latencies[caller].push_back(time_one(caller));
  });
  const double total_seconds = elapsed();
  std::vector<double> all;
  for (const auto& some : latencies) all.insert(all.end(), some.begin(), some.end());
  std::ranges::sort(all);
  std::cout << nlohmann::json{{"p50_ms", all.at(all.size() / 2)},
                              {"p99_ms", all.at(all.size() * 99 / 100)},
                              {"calls_per_second", static_cast<double>(all.size()) / total_seconds}}
            << '\n';
}

}  // namespace
}  // namespace sortwire::bench

int main(int argc, char** argv) try {
  sortwire::wire::keep_grpc_running();
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "sync") {
    sortwire::bench::serve<sortwire::bench::SyncEcho>();
  } else if (words.at(0) == "callback") {
    sortwire::bench::serve<sortwire::bench::CallbackEcho>();
  } else {
    sortwire::bench::call(words.at(1), words[0] == "stream", std::stoull(words.at(2)),
                          std::stoull(words.at(3)), std::stoull(words.at(4)), std::stod(words.at(5)));
  }
} catch (const std::exception& error) {
  std::cerr << "sortwire-echo: " << error.what() << '\n';
  return 2;
}
