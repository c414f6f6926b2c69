#include "client/cpp/private_server.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "kernels/core/error.h"

namespace sortwire {
namespace {

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;

  Pipe() {
    std::array<int, 2> ends{};
    check_system(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    read_end = Descriptor(ends[0]);
    write_end = Descriptor(ends[1]);
  }
};

pid_t spawn(std::vector<std::string> words, Descriptor input, Descriptor output) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  pid_t process_id = 0;
  const int error = posix_spawnp(&process_id, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + words[0]);
  return process_id;
}

// It is empty if the other end closes first.
std::string read_line(const Descriptor& source) {
  std::string line;
  for (char letter = 0; TEMP_FAILURE_RETRY(read(source.get(), &letter, 1)) == 1; line += letter) {
    if (letter == '\n') return line;
  }
  return {};
}

}  // namespace

std::filesystem::path PrivateServer::default_program() {
  const auto beside = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sortwire-server");
  return std::filesystem::exists(beside) ? beside : beside.filename();
}

PrivateServer::PrivateServer(const std::vector<std::string>& flags, const std::filesystem::path& program) {
  Pipe input;
  Pipe output;
  std::vector<std::string> words = {program, "--private", "--log-level", "warning"};
  words.insert(words.end(), flags.begin(), flags.end());
  process_id_ = spawn(std::move(words), std::move(input.read_end), std::move(output.write_end));
  parent_pipe_ = std::move(input.write_end);
  address_ = read_line(output.read_end);
  if (address_.empty()) {
    stop();
    throw Error("the private sortwire-server did not start");
  }
}

void PrivateServer::stop() noexcept {
  parent_pipe_ = Descriptor();
  // Either it has ended, or this is a forked copy of its parent.
  if (waitpid(process_id_, nullptr, WNOHANG) != 0) return;
  // A forked copy may still hold the pipe.
  kill(process_id_, SIGTERM);
  TEMP_FAILURE_RETRY(waitpid(process_id_, nullptr, 0));
}

}  // namespace sortwire
