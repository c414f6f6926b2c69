// The manual's tour of the C++ client. It prints one number or word from each call.
#include <sortwire/client.h>
#include <sortwire/private_server.h>

#include <iostream>

using namespace sortwire;

int main() {
  const PrivateServer server;
  const Client client(server.address(),
                      {.max_attempts = 3, .timeout = std::chrono::seconds(60), .connections = 2});
  const std::vector<float> scores = {0.5, 2.5, 1.5, 2.0};
  const std::vector<int32_t> groups = {1, 0, 1, 0};
  const std::vector<uint64_t> ids = {10, 11, 12, 13};
  const std::vector<uint64_t> offsets = {0, 3, 4};
  const std::vector<int64_t> lengths = {2, 2};

  std::cout << client.sort(scores)[1] << ' ';
  std::cout << client.argsort<int64_t>(scores, {Rows::of_length(2), Direction::kDescending})[0] << ' ';
  const auto [keys, indices, row_offsets] = client.topk(scores, 2, {Rows::ragged(offsets)});
  std::cout << row_offsets[2] << ' ';
  std::cout << client.topk(scores, 1, {.rows = Rows::of_length(2), .lengths = lengths, .start = 1}).keys[1]
            << ' ';

  const Result result = client.run(
      {.keys = {Keys::of(groups), Keys::of(scores, Direction::kDescending)}, .values = {Values::of(ids)}});
  std::cout << result.values[0].as<uint64_t>()[0] << ' ';

  const Text names = Text::of(std::vector<std::string>{"a", "c", "b"});
  const std::vector<uint8_t> validity = {0b110};
  std::cout
      << client.run({.keys = {Keys::of(names).with_nulls(validity)}, .returns_keys = true}).text_at(0, 0);

  const auto logits = client.shared_array<float>(2);
  const auto ranks = client.shared_array<uint32_t>(2);
  logits[0] = 1;
  client.argsort_into(logits, ranks);
  std::cout << ' ' << ranks[0] << ' ';
  std::cout << client.topk(client.upload(scores), 1, {.direction = Direction::kAscending}).keys[0] << '\n';
}
