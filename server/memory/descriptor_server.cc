#include "server/memory/descriptor_server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <deque>
#include <filesystem>
#include <vector>

#include "wire/tickets.h"

namespace sortwire::server {

DescriptorServer::DescriptorServer(const std::string& path, BufferTable& buffers)
    : path_(path), buffers_(buffers), lock_("unix:" + path) {
  if (std::filesystem::is_socket(path)) std::filesystem::remove(path);
  listener_ = wire::listen_for_tickets(path);
  // A ticket is the permission, so clients may be other users.
  check_system(chmod(path.c_str(), 0666), "cannot open " + path + " to all users");
  closing_ = Descriptor(check_system(eventfd(0, EFD_CLOEXEC), "cannot make an event"));
  thread_ = std::jthread([this] { serve(); });
}

DescriptorServer::~DescriptorServer() {
  eventfd_write(closing_.get(), 1);
  unlink(path_.c_str());
}

void DescriptorServer::serve() {
  // A client sends its ticket at once, so when too many are waiting, the oldest is a silent one.
  constexpr size_t kMostWaiting = 128;
  std::deque<Descriptor> waiting;
  while (true) {
    std::vector<pollfd> watched = {{closing_.get(), POLLIN}, {listener_.get(), POLLIN}};
    for (const Descriptor& connection : waiting) watched.push_back({connection.get(), POLLIN});
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) return;
    for (size_t i = waiting.size(); i-- > 0;) {
      if (watched[2 + i].revents == 0) continue;
      answer(waiting[i]);
      waiting.erase(waiting.begin() + static_cast<ptrdiff_t>(i));
    }
    if (const int connection = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC); connection >= 0)
      waiting.emplace_back(connection);
    if (waiting.size() > kMostWaiting) waiting.pop_front();
  }
}

void DescriptorServer::answer(const Descriptor& connection) {
  std::string ticket(wire::kTicketLength, '\0');
  if (recv(connection.get(), ticket.data(), ticket.size(), MSG_DONTWAIT) <= 0) return;
  if (const Descriptor file = buffers_.redeem(ticket); file.get() >= 0)
    wire::send_descriptor(connection, file);
}

}  // namespace sortwire::server
