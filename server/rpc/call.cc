#include "server/rpc/call.h"

#include <utility>

namespace sortwire::server {

void Handler::reserve(const Admission::Need& need,
                      const std::function<void(std::shared_ptr<Admission::Reservation>)>& function) {
  using Clock = std::chrono::steady_clock;
  Admission& admission = resources_.admission;
  if (auto reservation = admission.try_reserve(need, call_)) return function(std::move(reservation));
  const auto go_on = [this, self = shared_from_this(), function, start = Clock::now()](
                         std::shared_ptr<Admission::Reservation> reservation, std::exception_ptr error) {
    call_->set_waiting(false);
    time_waited_ = Clock::now() - start;
    if (!error) error = error_of([&] { function(std::move(reservation)); });
    if (error) call_->finish(error);
  };
  call_->set_waiting(true);
  // The turn comes on the thread of whoever released the memory.
  admission.wait(
      need, call_, call_->longest_wait(), [this, go_on](auto reservation, const std::exception_ptr& error) {
        call_->post(
            [go_on, held = std::move(reservation), error]() mutable { go_on(std::move(held), error); });
      });
  on_stop_.emplace(call_->stop_token(), [&admission, call = call_.get()] { admission.stop_waiting(*call); });
}

}  // namespace sortwire::server
