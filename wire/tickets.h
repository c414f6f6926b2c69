// The exchange of a shared buffer's ticket for its file descriptor, over a Unix socket.
#pragma once

#include <cstddef>
#include <string>

#include "wire/system.h"

namespace sortwire::wire {

inline constexpr size_t kTicketLength = 32;

// These throw std::system_error.
Descriptor listen_for_tickets(const std::string& path);
Descriptor connect_for_ticket(const std::string& path);

// The server's part. It never waits, and a client that has gone is no error.
void send_descriptor(const Descriptor& connection, const Descriptor& file);

// The client's part. Throws NotFound if the server does not know the ticket.
Descriptor redeem_ticket(const std::string& path, const std::string& ticket);

}  // namespace sortwire::wire
