#include "server/rpc/thread_policy.h"

#include <gtest/gtest.h>

namespace sortwire::server {
namespace {

using namespace std::chrono_literals;

ThreadPolicy with(Load load, int calls, int cores = 24, std::chrono::microseconds busy_time = 1ms) {
  ThreadPolicy policy(cores, busy_time);
  policy.add(load, calls);
  return policy;
}

TEST(ThreadPolicyTest, WithoutBulkOnlyALoneThreadPolls) {
  EXPECT_EQ(with(Load::kNone, 5).threads_wanted(), 0);
  EXPECT_EQ(with(Load::kNone, 5).polling_time(1), 1ms);
  EXPECT_EQ(with(Load::kShortSteps, 1).polling_time(1), 10ms);
  EXPECT_EQ(with(Load::kShortSteps, 2).polling_time(2), 0ms);
}

TEST(ThreadPolicyTest, BulkGetsAThirdOfTheCores) {
  EXPECT_EQ(with(Load::kBulk, 1).threads_wanted(), 2);
  EXPECT_EQ(with(Load::kBulk, 100).threads_wanted(), 8);
  EXPECT_EQ(with(Load::kBulk, 100, 1).threads_wanted(), 2);
}

TEST(ThreadPolicyTest, OtherCallsGetThreadsBesideThoseOfBulk) {
  ThreadPolicy policy = with(Load::kBulk, 100);
  policy.add(Load::kShortSteps, 3);
  EXPECT_EQ(policy.threads_wanted(), 11);
  policy.add(Load::kLongSteps, 10);
  EXPECT_EQ(policy.threads_wanted(), 31);
}

TEST(ThreadPolicyTest, PollingLeavesHalfOfTheCoresFree) {
  EXPECT_EQ(with(Load::kBulk, 100).polling_time(12), 10ms);
  EXPECT_EQ(with(Load::kBulk, 100).polling_time(13), 0ms);
}

TEST(ThreadPolicyTest, WithNoPollingBulkMayHaveEveryThread) {
  const ThreadPolicy policy = with(Load::kBulk, 100, 4, 0ms);
  EXPECT_EQ(policy.threads_wanted(), policy.most_threads());
  EXPECT_EQ(policy.polling_time(1), 0ms);
}

}  // namespace
}  // namespace sortwire::server
