// The C++ client, as the tests beside it drive it. conftest.py describes the commands.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>
#include <variant>

#include "client/cpp/checked_job.h"
#include "client/cpp/client.h"
#include "client/cpp/parts.h"

namespace sortwire::test {
namespace {

using Words = std::vector<std::string>;

std::vector<uint32_t> falling(uint64_t length, uint64_t rows = 1) {
  std::vector<uint32_t> keys(rows * length);
  for (uint64_t i = 0; i < keys.size(); ++i) keys[i] = length - 1 - i % length;
  return keys;
}

std::string cut(uint64_t connections, uint64_t rows, uint64_t length, uint64_t growth, uint64_t k,
                uint64_t text_bytes) {
  std::vector<uint64_t> offsets = {0};
  for (uint64_t i = 0; i < rows; ++i) offsets.push_back(offsets.back() + length + i * growth);
  const std::vector<uint32_t> numbers(offsets.back());
  const Text text = Text::of(std::vector(text_bytes == 0 ? 0 : numbers.size(), std::string(text_bytes, 'a')));
  const client::CheckedJob checked({.keys = {text_bytes == 0 ? Keys::of(numbers) : Keys::of(text)},
                                    .rows = growth == 0 ? Rows::of_length(length) : Rows::ragged(offsets),
                                    .k = k == 0 ? std::nullopt : std::optional(k),
                                    .index_type = IndexType::kU32},
                                   {});
  std::string ends;
  for (const client::Part part : client::cut_into_parts(checked.job, connections))
    ends += concat(part.end_row, ' ');
  return ends;
}

class Driver {
 public:
  explicit Driver(const Words& settings)
      : client_(std::in_place, settings.at(0),
                ClientOptions{.credentials = {.tls_ca = settings.at(3), .token_file = settings.at(4)},
                              .max_attempts = std::stoi(settings.at(2)),
                              .timeout = std::chrono::milliseconds(
                                  static_cast<int64_t>(1000 * std::stod(settings.at(1))))}) {}

  std::string run(const Words& words) try {
    try {
      return obey(words);
    } catch (const Error& error) {
      request_id_ = error.request_id();
      throw;
    }
  } catch (const Unavailable&) {
    return "Unavailable";
  } catch (const TooLarge&) {
    return "TooLarge";
  } catch (const DeadlineExceeded&) {
    return "DeadlineExceeded";
  } catch (const Unauthenticated&) {
    return "Unauthenticated";
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return "Error";
  }

 private:
  std::string obey(const Words& words) {
    const auto number = [&](size_t i) { return std::stoull(words.at(i)); };
    const std::string& command = words.at(0);
    if (command == "argsort") return argsort(number(1), number(2));
    if (command == "second")
      return client().topk(falling(number(1)), 1, {.start = 1}).indices[0] == 1 ? "ok" : "wrong";
    if (command == "carry") return carry(number(1), number(2));
    if (command == "cut") return cut(number(1), number(2), number(3), number(4), number(5), number(6));
    if (command == "use")
      return std::visit([&](const auto& keys) { return use(keys); }, arrays_.at(number(1)));
    if (command == "into") return into(number(1), number(2));
    if (command == "clear") std::ranges::fill(std::get<0>(arrays_.at(number(1))), 0);
    if (command == "sum") return std::to_string(sum_of(number(1)));
    if (command == "id") return request_id_;
    if (command == "header") client_ = client().with({.metadata = {{words.at(1), words.at(2)}}});
    if (command == "fork") return fork_a_child();
    if (command == "wait") return background_.get();
    if (command == "share") share(number(1), number(2));
    if (command == "upload") arrays_[number(1)] = client().upload(falling(number(2)));
    if (command == "drop") arrays_.erase(number(1));
    if (command == "start") start(number(1), {words.begin() + 2, words.end()});
    return "ok";
  }

  const Client& client() const { return client_.value(); }  // NOLINT(bugprone-unchecked-optional-access)

  std::string argsort(uint64_t rows, uint64_t length) const {
    const std::vector<uint32_t> keys = falling(length, rows);
    return std::ranges::equal(client().argsort(keys, {Rows::of_length(length)}), keys) ? "ok" : "wrong";
  }

  std::string carry(uint64_t count, uint64_t length) const {
    const std::vector<uint32_t> keys = falling(length);
    std::vector columns(count, keys);
    Request request{.keys = {Keys::of(keys)}};
    for (std::vector<uint32_t>& column : columns) {
      for (uint32_t& value : column) value += request.values.size();
      request.values.push_back(Values::of(column));
    }
    const Result result = client().run(request);
    for (uint64_t i = 0; i < count; ++i) {
      if (!std::ranges::equal(result.values[i].as<uint32_t>(), std::views::reverse(columns[i])))
        return "wrong";
    }
    return "ok";
  }

  void share(uint64_t number, uint64_t length) {
    const auto array = client().shared_array<uint32_t>(length);
    std::ranges::copy(falling(length), array.begin());
    arrays_[number] = array;
  }

  std::string use(std::span<const uint32_t> keys) const {
    const Result result = client().run({.keys = {Keys::of(keys)}, .k = 1, .index_type = IndexType::kU32});
    if (result.indices.as<uint32_t>()[0] != keys.size() - 1 ||
        !std::ranges::equal(keys, falling(keys.size())))
      return "wrong";
    // The tests' arrays are too small to go through a buffer unless they are resident.
    const std::set<Transport>& used = result.report.transports;
    return used.contains(Transport::kShared) || used.contains(Transport::kRemote) ? "resident" : "travelled";
  }

  std::string into(uint64_t number, uint64_t length) const {
    const std::vector<uint32_t> keys = falling(length);
    const std::span order = std::span(std::get<0>(arrays_.at(number))).first(length);
    client().argsort_into(keys, order);
    return std::ranges::equal(order, keys) ? "ok" : "wrong";
  }

  uint64_t sum_of(uint64_t number) const {
    const auto& array = std::get<0>(arrays_.at(number));
    return std::accumulate(array.begin(), array.end(), uint64_t{0});
  }

  std::string fork_a_child() {
    const pid_t child = fork();
    if (child == 0) {
      const bool is_refused = run({"argsort", "1", "10"}) == "Error";
      arrays_.clear();
      client_.reset();
      std::_Exit(is_refused ? 0 : 1);
    }
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0 ? "ok" : "wrong";
  }

  void start(uint64_t count, const Words& command) {
    background_ = std::async(std::launch::async, [=, this] {
      std::string end = "ok";
      for (uint64_t i = 0; i < count && end == "ok"; ++i) end = run(command);
      return end;
    });
  }

  std::optional<Client> client_;
  std::map<uint64_t, std::variant<ResidentArray<uint32_t>, ResidentArray<const uint32_t>>> arrays_;
  std::string request_id_;
  std::future<std::string> background_;
};

}  // namespace
}  // namespace sortwire::test

int main(int argc, char** argv) try {
  sortwire::test::Driver driver({argv + 1, argv + argc});
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::cout << driver.run({std::istream_iterator<std::string>(words), {}}) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
