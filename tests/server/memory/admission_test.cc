#include "server/memory/admission.h"

#include <gmock/gmock.h>

#include <deque>

#include "kernels/core/sizes.h"

namespace sortwire::server {
namespace {

using testing::HasSubstr;
using namespace std::chrono_literals;

// A call or a buffer, which lets go of its memory when it is evicted.
struct Caller final : Holder {
  explicit Caller(std::string client_name) : name(std::move(client_name)) {}

  const std::string& client() const override { return name; }
  std::chrono::milliseconds lag() const override { return own_lag; }
  void evict() override {
    is_evicted = true;
    end();
  }

  bool runs() const { return reservation != nullptr; }
  void end() { std::exchange(reservation, nullptr); }

  std::string name;
  std::chrono::milliseconds own_lag{};
  std::shared_ptr<Admission::Reservation> reservation;
  std::string refusal;
  bool is_evicted = false;
};

// Large jobs and buffers may take 150 MiB. Sizes are in MiB.
class AdmissionTest : public testing::Test {
 protected:
  ~AdmissionTest() override {
    for (const auto& caller : callers_) admission.stop_waiting(*caller);
  }

  Caller& job(uint64_t size, const std::string& client = "", std::chrono::milliseconds longest_wait = 1h,
              const std::vector<Caller*>& buffers = {}) {
    const auto caller = callers_.emplace_back(std::make_shared<Caller>(client));
    Admission::Need need{size * kMiB};
    for (Caller* buffer : buffers) need.buffers[buffer] = buffer_sizes_.at(buffer);
    caller->reservation = admission.try_reserve(need, caller);
    if (caller->runs()) return *caller;
    admission.wait(need, caller, longest_wait,
                   [own = caller.get()](auto reservation, const std::exception_ptr& error) {
                     own->reservation = std::move(reservation);
                     try {
                       if (error) std::rethrow_exception(error);
                     } catch (const Error& refusal) {
                       own->refusal = refusal.what();
                     }
                   });
    return *caller;
  }

  Caller& buffer(uint64_t size, const std::string& client = "") {
    const auto caller = callers_.emplace_back(std::make_shared<Caller>(client));
    caller->reservation = admission.reserve_buffer(size * kMiB, caller);
    buffer_sizes_[caller.get()] = size * kMiB;
    return *caller;
  }

  void pass(std::chrono::milliseconds time) {
    for (; time > 0ms; time -= 250ms) admission.pass_time(250ms);
  }

  Admission admission{{.memory = 160 * kMiB, .buffer_memory = 80 * kMiB, .buffers = 8, .waiting_jobs = 4}};

 private:
  std::vector<std::shared_ptr<Caller>> callers_;
  std::map<Caller*, uint64_t> buffer_sizes_;
};

TEST_F(AdmissionTest, RefusesOnlyWhatCanNeverFit) {
  EXPECT_THROW(job(151), TooLarge);
  EXPECT_THROW(buffer(81), TooLarge);
  Caller& held = buffer(60);
  EXPECT_THROW(job(100, "", 1h, {&held}), TooLarge);
  EXPECT_TRUE(job(90, "", 1h, {&held}).runs());
}

TEST_F(AdmissionTest, JobsWaitInOrderAndSmallerOnesDoNotPass) {
  Caller& first = job(100);
  Caller& second = job(120);
  Caller& third = job(40);
  EXPECT_FALSE(second.runs() || third.runs());
  EXPECT_EQ(admission.waiting_count(), 2);
  first.end();
  EXPECT_TRUE(second.runs() && !third.runs());
  second.end();
  EXPECT_TRUE(third.runs());
  EXPECT_EQ(admission.bytes_in_use(), 40 * kMiB);
}

TEST_F(AdmissionTest, SmallJobsHaveRoomOfTheirOwn) {
  job(150);
  EXPECT_FALSE(job(5).runs());
  EXPECT_TRUE(job(4).runs());
}

TEST_F(AdmissionTest, AJobThatGivesUpHoldsBackNoOther) {
  job(100);
  Caller& large = job(120);
  Caller& behind = job(40);
  admission.stop_waiting(large);
  EXPECT_TRUE(behind.runs());
}

TEST_F(AdmissionTest, AJobWaitsOnlyAsLongAsItMay) {
  job(100);
  EXPECT_THAT(job(100, "", 0ms).refusal, HasSubstr("busy"));
  Caller& hasty = job(100, "", 500ms);
  pass(500ms);
  EXPECT_EQ(hasty.refusal, "");
  pass(250ms);
  EXPECT_THAT(hasty.refusal, HasSubstr("busy"));
}

TEST_F(AdmissionTest, OthersPassAJobThatABufferOrALongJobKeepsOut) {
  Caller& held = buffer(60);
  Caller& large = job(120);
  Caller& long_job = job(40);
  EXPECT_TRUE(long_job.runs());
  held.end();
  Caller& behind = job(40);
  EXPECT_FALSE(behind.runs());
  pass(1s);
  EXPECT_TRUE(behind.runs() && !large.runs());
}

TEST_F(AdmissionTest, ALargeJobOutlastsAnEndlessRunOfLongOnes) {
  std::deque<Caller*> others = {&job(70)};
  pass(10s);
  others.push_back(&job(70));
  Caller& large = job(140);
  // Each runs for 20 s, and they overlap.
  for (int i = 0; i < 40 && !large.runs(); ++i) {
    if (others.size() < 3) others.push_back(&job(70));
    pass(10s);
    if (!others.front()->runs()) continue;
    others.front()->end();
    others.pop_front();
  }
  EXPECT_TRUE(large.runs());
}

TEST_F(AdmissionTest, TheClientThatHoldsLeastIsNext) {
  Caller& first = job(70, "a");
  job(70, "a");
  Caller& early = job(70, "a");
  Caller& late = job(70, "b");
  first.end();
  EXPECT_TRUE(late.runs() && !early.runs());
}

TEST_F(AdmissionTest, WhenTooManyWaitTheClientWithTheMostLosesItsNewest) {
  job(150, "a");
  const std::vector<Caller*> waiting = {&job(100, "a"), &job(100, "a"), &job(100, "a"), &job(100, "a")};
  EXPECT_THAT(job(100, "a").refusal, HasSubstr("4 jobs wait already"));
  EXPECT_EQ(job(100, "b").refusal, "");
  EXPECT_NE(waiting[3]->refusal, "");
  EXPECT_EQ(waiting[2]->refusal, "");
}

TEST_F(AdmissionTest, AStalledCallLosesItsMemoryOnlyToAJobThatNeedsIt) {
  Caller& stalled = job(100);
  stalled.own_lag = 1h;
  pass(1min);
  EXPECT_FALSE(stalled.is_evicted);
  Caller& waiting = job(100);
  pass(2s);
  EXPECT_TRUE(stalled.is_evicted && waiting.runs());
}

TEST_F(AdmissionTest, SlowCallsBeyondAClientsShareMakeRoomForAnother) {
  const std::vector<Caller*> greedy = {&job(50, "a"), &job(50, "a"), &job(50, "a")};
  for (Caller* caller : greedy) caller->own_lag = 1s;
  Caller& own = job(40, "a");
  pass(5s);
  EXPECT_FALSE(own.runs());
  Caller& other = job(40, "b");
  pass(2s);
  EXPECT_TRUE(other.runs() && greedy[0]->runs() && greedy[1]->runs() && greedy[2]->is_evicted);
}

TEST_F(AdmissionTest, ACallThatKeepsUpLosesItsMemoryOnlyAfterAnotherClientsLongWait) {
  Caller& greedy = job(150, "a");
  Caller& beyond_its_share = job(100, "b");
  pass(1min);
  EXPECT_FALSE(greedy.is_evicted);
  admission.stop_waiting(beyond_its_share);
  Caller& modest = job(40, "b");
  pass(29s);
  EXPECT_FALSE(greedy.is_evicted);
  pass(1s);
  EXPECT_TRUE(greedy.is_evicted && modest.runs());
}

TEST_F(AdmissionTest, BuffersBeyondAClientsShareMakeRoomForAnothers) {
  Caller& older = buffer(40, "a");
  Caller& newer = buffer(40, "a");
  EXPECT_THROW(buffer(10, "a"), Unavailable);
  EXPECT_THROW(buffer(50, "b"), Unavailable);
  EXPECT_TRUE(buffer(30, "b").runs() && newer.is_evicted && older.runs());
}

TEST_F(AdmissionTest, TheNumberOfBuffersIsSharedToo) {
  for (int i = 0; i < 8; ++i) buffer(1, "a");
  EXPECT_THROW(buffer(1, "a"), Unavailable);
  for (int i = 0; i < 4; ++i) buffer(1, "b");
  EXPECT_THROW(buffer(1, "b"), Unavailable);
}

TEST_F(AdmissionTest, OfTwoJobsWhoseBuffersKeepEachOtherOutTheLaterIsRefused) {
  Caller& first_buffer = buffer(40);
  Caller& second_buffer = buffer(40);
  Caller& first = job(100, "", 1h, {&first_buffer});
  Caller& with_the_same = job(100, "", 1h, {&first_buffer});
  Caller& second = job(100, "", 1h, {&second_buffer});
  pass(250ms);
  EXPECT_THAT(second.refusal, HasSubstr("its buffers"));
  EXPECT_EQ(with_the_same.refusal, "");
  second_buffer.end();
  EXPECT_TRUE(first.runs());
}

TEST_F(AdmissionTest, AReservationShrinksForOthersAndGrowsOnlyIntoFreeRoom) {
  Caller& first = job(100);
  Caller& second = job(100);
  first.reservation->resize({50 * kMiB});
  EXPECT_TRUE(second.runs());
  EXPECT_THROW(first.reservation->resize({51 * kMiB}), Unavailable);
  EXPECT_THROW(first.reservation->resize({151 * kMiB}), TooLarge);
}

}  // namespace
}  // namespace sortwire::server
