#include "server/rpc/reflection.h"

#include <google/protobuf/descriptor.pb.h>

#include <set>

#include "rpc/reflection.pb.h"

namespace sortwire::server {
namespace {

using google::protobuf::FileDescriptor;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

void add_with_imports(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
                      ServerReflectionResponse& response) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  file.CopyJsonNameTo(&description);
  response.mutable_file_descriptor_response()->add_file_descriptor_proto(description.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) add_with_imports(*file.dependency(i), added, response);
}

ServerReflectionResponse answer(const ServerReflectionRequest& request) {
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* file = request.has_file_by_filename()
                                   ? pool.FindFileByName(request.file_by_filename())
                                   : pool.FindFileContainingSymbol(request.file_containing_symbol());
  if (request.has_list_services()) {
    for (const char* name :
         {"sortwire.v1.SortService", "grpc.health.v1.Health", "grpc.reflection.v1.ServerReflection"})
      response.mutable_list_services_response()->add_service()->set_name(name);
  } else if (file != nullptr) {
    std::set<const FileDescriptor*> added;
    add_with_imports(*file, added, response);
  } else {
    response.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
    response.mutable_error_response()->set_error_message("there is no such file, symbol or extension");
  }
  return response;
}

}  // namespace

void ReflectionCall::start() {
  call_->read(then([this](grpc::ByteBuffer* received) {
    const std::exception_ptr error = error_of([&] {
      if (received == nullptr) return call_->finish(nullptr);
      const auto request = wire::parse<ServerReflectionRequest>(*received);
      call_->write(wire::serialize(answer(request)), then([this](bool /*was_sent*/) { start(); }));
    });
    if (error) call_->finish(error);
  }));
}

}  // namespace sortwire::server
