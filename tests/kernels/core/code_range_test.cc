#include "kernels/core/code_range.h"

#include <gmock/gmock.h>

#include <bit>
#include <vector>

namespace sortwire {
namespace {

std::vector<uint64_t> packed(std::vector<uint64_t> codes) {
  CodeRange range;
  for (const uint64_t code : codes) range.add(code);
  const CodePacker packer(range);
  for (uint64_t& code : codes) code = packer(code);
  EXPECT_EQ(packer.greatest(), codes.empty() ? 0 : std::ranges::max(codes));
  return codes;
}

TEST(CodeRangeTest, CodesCountFromTheLeastWithoutTheLastBitsThatTheyShare) {
  using testing::ElementsAre;
  EXPECT_THAT(packed({}), ElementsAre());
  EXPECT_THAT(packed({7, 7}), ElementsAre(0, 0));
  EXPECT_THAT(packed({1003, 1000, 1001}), ElementsAre(3, 0, 1));
  EXPECT_THAT(packed({0x305, 0x105, 0x805}), ElementsAre(2, 0, 7));
  EXPECT_THAT(packed({uint64_t{1} << 63, 0}), ElementsAre(1, 0));
  EXPECT_THAT(packed({UINT64_MAX, 0}), ElementsAre(UINT64_MAX, 0));
}

TEST(CodeRangeTest, BitsAreCountedAsTheStandardLibraryCountsThem) {
  for (uint64_t power = 1; power != 0; power *= 2) {
    for (const uint64_t value : {power - 1, power, power + 1, ~power})
      EXPECT_EQ(count_bits(value), std::bit_width(value));
  }
}

}  // namespace
}  // namespace sortwire
