// Plays a client, well or badly, to the real handlers. Whatever it sends, and whenever it reads or leaves,
// the call ends with a status that blames the request, a stream that ends well is whole, and the memory
// returns.

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <thread>

#include "server/rpc/methods.h"
#include "tests/support/small_device.h"
#include "wire/status.h"

namespace sortwire::test {
namespace {

using namespace server;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void require(bool condition) {
  if (!condition) std::abort();
}

// Draws messages whose numbers are mostly small, so that their sizes often agree.
struct Author {
  FuzzedDataProvider& input;
  std::string buffer_id;
  bool has_added_noise = false;

  bool one_in(uint8_t count) { return input.ConsumeIntegralInRange<uint8_t>(1, count) == count; }
  uint64_t number() {
    return one_in(32) ? input.ConsumeIntegral<uint64_t>() : input.ConsumeIntegral<uint8_t>();
  }

  void fill(Message& message) {
    const auto& type = *message.GetDescriptor();
    while (const int choice = input.ConsumeIntegralInRange(0, type.field_count()))
      add(message, type.field(choice - 1), *message.GetReflection());
  }

  void add(Message& message, const FieldDescriptor* field, const google::protobuf::Reflection& access) {
    const auto put = [&](auto set, auto append, auto value) {
      (access.*(field->is_repeated() ? append : set))(&message, field, value);
    };
    using Access = google::protobuf::Reflection;
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return fill(field->is_repeated() ? *access.AddMessage(&message, field)
                                         : *access.MutableMessage(&message, field));
      case FieldDescriptor::CPPTYPE_STRING:
        if (field->name() == "buffer_id") return access.SetString(&message, field, buffer_id);
        // Few letters, so that texts tie, and are UTF-8 as a list's must be.
        if (field->is_repeated())
          return access.AddString(&message, field,
                                  std::string(number() % 32, 'a') + static_cast<char>('a' + number() % 3));
        return access.SetString(&message, field,
                                input.ConsumeBytesAsString(input.ConsumeIntegral<uint8_t>()));
      case FieldDescriptor::CPPTYPE_ENUM:
        return access.SetEnumValue(&message, field, static_cast<int>(number() % 16));
      case FieldDescriptor::CPPTYPE_BOOL: return access.SetBool(&message, field, one_in(2));
      case FieldDescriptor::CPPTYPE_UINT32: return put(&Access::SetUInt32, &Access::AddUInt32, number());
      case FieldDescriptor::CPPTYPE_INT32: return put(&Access::SetInt32, &Access::AddInt32, number());
      case FieldDescriptor::CPPTYPE_INT64: return put(&Access::SetInt64, &Access::AddInt64, number());
      case FieldDescriptor::CPPTYPE_FLOAT: return put(&Access::SetFloat, &Access::AddFloat, number());
      case FieldDescriptor::CPPTYPE_DOUBLE: return put(&Access::SetDouble, &Access::AddDouble, number());
      default: return put(&Access::SetUInt64, &Access::AddUInt64, number());
    }
  }

  grpc::ByteBuffer write(const std::string& type_name) {
    const auto* type = google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(type_name);
    const std::unique_ptr<Message> message(
        google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
    fill(*message);
    const std::string noise = one_in(16) ? input.ConsumeRandomLengthString() : "";
    has_added_noise = has_added_noise || !noise.empty();
    const grpc::Slice slice(message->SerializeAsString() + noise);
    return {&slice, 1};
  }
};

// Holds each operation until the fuzzer completes it.
class PlayedCall : public Call {
 public:
  void read(OnRead on_read) override {
    const std::lock_guard lock(mutex_);
    require(!std::exchange(on_read_, std::move(on_read)));
  }
  void write(const grpc::ByteBuffer& message, OnWritten on_written) override {
    const std::lock_guard lock(mutex_);
    require(!std::exchange(on_written_, std::move(on_written)));
    written.push_back(message);
  }
  void finish(const std::exception_ptr& error) override {
    const std::lock_guard lock(mutex_);
    if (!status) status = wire::Ending::of(error).status.error_code();
  }
  void reply(const grpc::ByteBuffer& only_message) override {
    // The server writes a job's reply by hand.
    grpc::Slice bytes;
    require(only_message.DumpToSingleSlice(&bytes).ok());
    require(v1::SortResponse().ParseFromArray(bytes.begin(), static_cast<int>(bytes.size())) || !is_utf8);
    finish(nullptr);
  }
  const std::string& client() const override { return name_; }
  std::chrono::milliseconds lag() const override { return {}; }
  void evict() override {}
  void post(std::function<void()> function) override { function(); }
  void set_waiting(bool /*is_waiting*/) override {}
  std::chrono::milliseconds longest_wait() const override { return {}; }
  std::stop_token stop_token() const override { return stop.get_token(); }
  std::shared_ptr<const void> at_work() const override { return nullptr; }
  void set_load(Load /*load*/) override {}
  void expect_heartbeats() override {}
  bool may_borrow() const override { return false; }

  void complete_read(grpc::ByteBuffer* message) {
    if (const OnRead waiting = take(on_read_)) waiting(stop.stop_requested() ? nullptr : message);
  }
  void complete_write() {
    if (const OnWritten waiting = take(on_written_)) waiting(!stop.stop_requested());
  }

  std::stop_source stop;
  std::vector<grpc::ByteBuffer> written;
  std::optional<grpc::StatusCode> status;
  // Bytes that follow a message may add strings that protobuf would refuse.
  std::atomic<bool> is_utf8 = true;

 private:
  template <typename Function>
  Function take(Function& function) {
    const std::lock_guard lock(mutex_);
    return std::exchange(function, nullptr);
  }

  const std::string name_;
  std::mutex mutex_;
  OnRead on_read_;
  OnWritten on_written_;
};

void check_stream(std::vector<grpc::ByteBuffer>& written) {
  std::vector<v1::StreamSortResponse> replies(written.size());
  uint64_t bytes = 0;
  for (size_t i = 0; i < replies.size(); ++i) {
    bytes += wire::Payload(written[i], replies[i]).size();
    require(replies[i].has_header() == (i == 0) && replies[i].has_summary() == (i + 1 == replies.size()));
  }
  const v1::Result& header = replies.at(0).header();
  for (const auto* columns : {&header.keys(), &header.values(), &header.text_offsets(), &header.validity()}) {
    for (const v1::Array& column : *columns) bytes -= column.streamed_bytes();
  }
  for (const auto* array :
       {&header.indices(), &header.ranks(), &header.row_offsets(), &header.group_offsets()})
    bytes -= array->streamed_bytes();
  require(bytes == 0);
}

struct Service {
  static std::vector<std::unique_ptr<Device>> devices() {
    std::vector<std::unique_ptr<Device>> devices;
    devices.push_back(std::make_unique<SmallDevice>("small", 128));
    return devices;
  }

  Settings settings;
  Admission admission{{.memory = 4 * kMiB, .buffer_memory = kMiB}};
  Pool pool{devices()};
  Metrics metrics{"", admission, pool};
  Resources resources{settings, admission, pool, metrics};
};

void play(FuzzedDataProvider& input, Service& service) {
  constexpr uint64_t kBufferBytes = 300;
  const auto entry = std::make_shared<BufferTable::Entry>(service.resources.buffers, "");
  const auto buffer = std::make_shared<Buffer>(
      BufferKind::kRemote, kBufferBytes, service.admission.reserve_buffer(kBufferBytes, entry), service.pool);
  entry->open(buffer);
  Author author{input, buffer->id()};
  const std::string name =
      input.PickValueInArray<const char*>({"StreamSort", "StreamSort", "StreamSort", "Sort", "Argsort",
                                           "TopK", "Group", "Rank", "WriteBuffer", "ReadBuffer"});
  const auto call = std::make_shared<PlayedCall>();
  find_method("/sortwire.v1.SortService/" + name)->start(call, service.resources);
  while (input.remaining_bytes() > 0) {
    grpc::ByteBuffer message = author.write("sortwire.v1." + name + "Request");
    call->is_utf8 = !author.has_added_noise;
    call->complete_read(&message);
    while (author.one_in(2)) call->complete_write();
    if (author.one_in(64)) call->stop.request_stop();
  }
  // A handler that never lets go shows as a timeout.
  for (const std::weak_ptr held = call; held.use_count() > 1; std::this_thread::yield()) {
    call->complete_read(nullptr);
    call->complete_write();
  }
  require(call->status.value_or(grpc::INTERNAL) != grpc::INTERNAL);
  if (name == "StreamSort" && call->status == grpc::OK) check_stream(call->written);
  require(service.admission.bytes_in_use() == kBufferBytes);
}

}  // namespace
}  // namespace sortwire::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static sortwire::test::Service service;
  FuzzedDataProvider input(data, size);
  sortwire::test::play(input, service);
  return 0;
}
