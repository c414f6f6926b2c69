#include "wire/tickets.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "kernels/core/error.h"

namespace sortwire::wire {
namespace {

// `attach` is bind or connect.
Descriptor open_socket(const std::string& path, int flags, int (*attach)(int, const sockaddr*, socklen_t)) {
  const std::string subject = "cannot use the socket " + path;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(address.sun_path))
    throw std::system_error(std::make_error_code(std::errc::filename_too_long), subject);
  path.copy(address.sun_path, path.size());
  Descriptor result(check_system(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0), subject));
  const timeval patience{.tv_sec = 5};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    check_system(setsockopt(result.get(), SOL_SOCKET, option, &patience, sizeof(patience)), subject);
  check_system(attach(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), subject);
  return result;
}

// One byte, with room for one descriptor.
struct Answer {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

Descriptor listen_for_tickets(const std::string& path) {
  Descriptor listener = open_socket(path, SOCK_NONBLOCK, bind);
  check_system(listen(listener.get(), SOMAXCONN), "cannot listen on " + path);
  return listener;
}

Descriptor connect_for_ticket(const std::string& path) { return open_socket(path, 0, connect); }

void send_descriptor(const Descriptor& connection, const Descriptor& file) {
  Answer answer;
  cmsghdr* header = CMSG_FIRSTHDR(&answer.message);
  *header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int number = file.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof(number));
  sendmsg(connection.get(), &answer.message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

Descriptor redeem_ticket(const std::string& path, const std::string& ticket) {
  const Descriptor connection = connect_for_ticket(path);
  // The server chose the path, and must not be able to say whatever it likes to another program's socket.
  if (ticket.size() != kTicketLength || ticket.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw NotFound("the server's ticket is malformed");
  check_system(TEMP_FAILURE_RETRY(send(connection.get(), ticket.data(), ticket.size(), MSG_NOSIGNAL)),
               "cannot send a ticket to " + path);
  Answer answer;
  check_system(TEMP_FAILURE_RETRY(recvmsg(connection.get(), &answer.message, MSG_CMSG_CLOEXEC)),
               "no answer from " + path);
  const cmsghdr* header = CMSG_FIRSTHDR(&answer.message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS)
    throw NotFound("the server behind ", path, " does not know the ticket");
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof(number));
  return Descriptor(number);
}

}  // namespace sortwire::wire
