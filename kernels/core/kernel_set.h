// The kernels, by the names that their files, the replies, the metrics and the manual all use.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

namespace sortwire {

enum class Kernel : uint8_t {
  kBitonic,
  kBlockSort,
  kDevicePlacement,
  kDeviceRadix,
  kWarpSelect,
  kBlockSelect,
  kTournament,
  kDeviceSelect,
  kShortlist,
  kGather,
  kTies,
  kCpuSort,
  kCpuSelect,
};

inline constexpr std::array kKernelNames = {
    "bitonic",      "block_sort", "device_placement", "device_radix", "warp_select",
    "block_select", "tournament", "device_select",    "shortlist",    "gather",
    "ties",         "cpu_sort",   "cpu_select"};

class KernelSet {
 public:
  void add(Kernel kernel) { members_.set(static_cast<size_t>(kernel)); }
  void add(const KernelSet& other) { members_ |= other.members_; }
  bool has(Kernel kernel) const { return members_[static_cast<size_t>(kernel)]; }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (size_t i = 0; i < kKernelNames.size(); ++i) {
      if (members_[i]) names.emplace_back(kKernelNames.at(i));
    }
    return names;
  }

 private:
  std::bitset<kKernelNames.size()> members_;
};

}  // namespace sortwire
