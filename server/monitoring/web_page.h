#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "wire/system.h"

struct event_base;
struct evhttp;

namespace sortwire::server {

// Serves one page over plain HTTP. One thread serves all connections as their data comes, so idle ones hold
// up no other.
class WebPage {
 public:
  // `address` is IP:PORT. Throws Error if it cannot be used.
  WebPage(const std::string& address, const std::string& path, std::string content_type,
          std::function<std::string()> write);
  WebPage(const WebPage&) = delete;
  WebPage& operator=(const WebPage&) = delete;
  ~WebPage();

  const std::string& url() const { return url_; }

 private:
  const std::string content_type_;
  const std::function<std::string()> write_;
  std::string url_;
  const Descriptor closing_;
  const std::unique_ptr<event_base, void (*)(event_base*)> events_;
  const std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::jthread thread_;
};

}  // namespace sortwire::server
