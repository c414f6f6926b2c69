// Sorts the entries that a team of neighbouring lanes holds in registers, kKeys to a lane. Each lane sorts
// its own, and the team merges them with a bitonic network whose comparisons all point the same way. In that
// form, padding at the end never moves, so the lanes that would round a team up to a power of two can be left
// out.
#pragma once

#include <algorithm>

#include "kernels/cuda/primitives/threads.cuh"

namespace sortwire::cuda {

struct Team {
  unsigned size;
  unsigned member;
  unsigned first_lane;

  __device__ explicit Team(unsigned lanes)
      : size(lanes), member(lane_id() % lanes), first_lane(lane_id() - member) {}

  // The lanes that are left over after a warp's last team never have a row.
  __device__ bool is_whole() const { return first_lane + size <= kWarpSize; }
};

template <typename Entry>
__device__ void order_pair(Entry& low, Entry& high) {
  const Entry least = lesser(low, high);
  // For a maximum of more than 32 bits, nvcc would compare the two again.
  high = sizeof(Entry) == 4 ? std::max(low, high) : low ^ high ^ least;
  low = least;
}

// It is a comparator with one entry in each of two lanes.
template <typename Entry>
__device__ Entry keep(Entry mine, Entry theirs, bool keeps_lesser) {
  return (theirs < mine) == keeps_lesser ? theirs : mine;
}

// Batcher's odd-even merge sort: within a lane it takes a fifth fewer comparisons than a bitonic network.
// Sorts each stretch of kLength entries.
template <unsigned kLength, unsigned kRun = 1, unsigned kDistance = 1, typename Entry, unsigned kKeys>
__device__ void sort_within_lane(Entry (&entries)[kKeys]) {
  if constexpr (kRun < kLength) {
#pragma unroll
    for (unsigned i = 0; i < kKeys; ++i) {
      const unsigned j = i % kLength;
      const bool in_one_merge = j + kDistance < kLength && j / (2 * kRun) == (j + kDistance) / (2 * kRun);
      const bool is_lower = (j / kDistance % 2 == 0) == (kDistance == kRun);
      if (in_one_merge && is_lower) order_pair(entries[i], entries[(i + kDistance) % kKeys]);
    }
    if constexpr (kDistance > 1) {
      sort_within_lane<kLength, kRun, kDistance / 2>(entries);
    } else {
      sort_within_lane<kLength, 2 * kRun, 2 * kRun>(entries);
    }
  }
}

// The first step of a merge compares each entry with its mirror image in the other run.
template <typename Entry, unsigned kKeys>
__device__ void compare_mirrored(Entry (&entries)[kKeys], const Team& team, unsigned partner) {
  const bool keeps_lesser = team.member < partner;
#pragma unroll
  for (unsigned i = 0; i < kKeys / 2; ++i) {
    Entry& front = entries[i];
    Entry& back = entries[kKeys - 1 - i];
    const Entry their_back = read_lane(back, team.first_lane + partner);
    const Entry their_front = read_lane(front, team.first_lane + partner);
    if (partner < team.size) {
      front = keep(front, their_back, keeps_lesser);
      back = keep(back, their_front, keeps_lesser);
    }
  }
}

template <typename Entry, unsigned kKeys>
__device__ void compare_across(Entry (&entries)[kKeys], const Team& team, unsigned partner) {
  const unsigned lane = team.first_lane + (partner < team.size ? partner : team.member);
#pragma unroll
  for (Entry& entry : entries) entry = keep(entry, read_lane(entry, lane), team.member < partner);
}

// Sorts each bitonic stretch of kLength entries. One of odd length cannot be halved.
template <unsigned kLength, typename Entry, unsigned kKeys>
__device__ void merge_within_lane(Entry (&entries)[kKeys]) {
  if constexpr (kLength % 2 == 0) {
#pragma unroll
    for (unsigned i = 0; i + kLength / 2 < kKeys; ++i) {
      if (i % kLength < kLength / 2) order_pair(entries[i], entries[i + kLength / 2]);
    }
    merge_within_lane<kLength / 2>(entries);
  } else {
    sort_within_lane<kLength>(entries);
  }
}

template <typename Entry, unsigned kKeys>
__device__ void sort_within_team(Entry (&entries)[kKeys], const Team& team) {
  sort_within_lane<kKeys>(entries);
#pragma unroll 1
  for (unsigned run = 1; run < team.size; run *= 2) {
    compare_mirrored(entries, team, team.member ^ (2 * run - 1));
#pragma unroll 1
    for (unsigned distance = run / 2; distance > 0; distance /= 2)
      compare_across(entries, team, team.member ^ distance);
    merge_within_lane<kKeys>(entries);
  }
}

}  // namespace sortwire::cuda
