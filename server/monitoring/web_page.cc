#include "server/monitoring/web_page.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <charconv>

#include "kernels/core/error.h"

namespace sortwire::server {
namespace {

// Returns null on failure. A port alone stands for every interface.
evhttp_bound_socket* listen_on(evhttp* http, std::string_view address) {
  const size_t colon = address.rfind(':');
  std::string host(colon == std::string_view::npos ? "0.0.0.0" : address.substr(0, colon));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string_view digits = address.substr(colon + 1);
  uint16_t port = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  if (error != std::errc() || stop != digits.data() + digits.size()) return nullptr;
  return evhttp_bind_socket_with_handle(http, host.c_str(), port);
}

uint16_t port_of(evhttp_bound_socket* listener) {
  // Both families have the port in the same place.
  sockaddr_in6 address{};
  socklen_t size = sizeof(address);
  getsockname(evhttp_bound_socket_get_fd(listener), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

WebPage::WebPage(const std::string& address, const std::string& path, std::string content_type,
                 std::function<std::string()> write)
    : content_type_(std::move(content_type)),
      write_(std::move(write)),
      closing_(check_system(eventfd(0, EFD_CLOEXEC), "cannot make an event")),
      events_(event_base_new(), event_base_free),
      http_(evhttp_new(events_.get()), evhttp_free) {
  event_set_log_callback([](int /*severity*/, const char* text) { spdlog::debug("libevent: {}", text); });
  evhttp_bound_socket* const listener = listen_on(http_.get(), address);
  if (listener == nullptr)
    throw Error("cannot listen on ", address, " for ", path,
                ": expected IP:PORT, of this machine and not in use");
  url_ = concat("http://", address.substr(0, address.rfind(':') + 1), port_of(listener), path);
  // With no descriptors left, the same connection would fail again at once.
  evconnlistener_set_error_cb(evhttp_bound_socket_get_listener(listener), [](evconnlistener*, void*) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  });
  evhttp_set_timeout(http_.get(), 2);
  evhttp_set_max_headers_size(http_.get(), 16384);
  evhttp_set_max_body_size(http_.get(), 0);

  const auto answer = [](evhttp_request* request, void* argument) {
    const auto& page = *static_cast<const WebPage*>(argument);
    const std::string text = page.write_();
    evbuffer_add(evhttp_request_get_output_buffer(request), text.data(), text.size());
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", page.content_type_.c_str());
    evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
  };
  evhttp_set_cb(http_.get(), path.c_str(), answer, this);
  const auto stop = [](int /*descriptor*/, short /*what*/, void* events) {
    event_base_loopbreak(static_cast<event_base*>(events));
  };
  event_base_once(events_.get(), closing_.get(), EV_READ, stop, events_.get(), nullptr);
  thread_ = std::jthread([this] { event_base_dispatch(events_.get()); });
}

WebPage::~WebPage() { eventfd_write(closing_.get(), 1); }

}  // namespace sortwire::server
