#include "server/rpc/thread_policy.h"

#include <gtest/gtest.h>

namespace sortwire::server {
namespace {

using namespace std::chrono_literals;

class ThreadPolicyTest : public testing::TestWithParam<int> {
 protected:
  static int cores() { return GetParam(); }
};

TEST_P(ThreadPolicyTest, ASmallCallGetsAThreadBesideLargeOnes) {
  for (const Load other : {Load::kLongSteps, Load::kBulk}) {
    ThreadPolicy policy(cores(), 1ms);
    policy.add(other, 5);
    const int before = policy.threads_wanted();
    policy.add(Load::kShortSteps, 1);
    EXPECT_GT(policy.threads_wanted(), before);
  }
}

TEST_P(ThreadPolicyTest, CallsThatWaitElsewhereNeedNoThread) {
  ThreadPolicy policy(cores(), 1ms);
  policy.add(Load::kNone, 1000);
  EXPECT_EQ(policy.threads_wanted(), 0);
}

TEST_P(ThreadPolicyTest, PollingNeverTakesEveryCoreAndCanBeTurnedOff) {
  for (const Load load : {Load::kShortSteps, Load::kBulk}) {
    ThreadPolicy on(cores(), 1ms);
    ThreadPolicy off(cores(), 0ms);
    on.add(load, 100);
    off.add(load, 100);
    EXPECT_EQ(on.polling_time(cores()), 0ms);
    EXPECT_GT(on.polling_time(1), 0ms);
    EXPECT_EQ(off.polling_time(1), 0ms);
  }
}

INSTANTIATE_TEST_SUITE_P(Cores, ThreadPolicyTest, testing::Values(2, 8, 96));

}  // namespace
}  // namespace sortwire::server
