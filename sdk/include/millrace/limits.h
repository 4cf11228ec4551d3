#pragma once

#include <cstddef>
#include <cstdint>

/// Anything past these bounds is refused with an error that names the bound.
namespace millrace::limits {

inline constexpr std::size_t kTupleBytes = std::size_t{64} << 20;
inline constexpr std::size_t kFieldsPerStream = 1024;
/// Lists and maps within lists and maps.
inline constexpr int kValueDepth = 64;

inline constexpr int kTasksPerUnit = 1024;
inline constexpr int kTasksPerTopology = 4096;
/// Pairs of a sending and a receiving task.
inline constexpr std::size_t kChannelsPerTopology = std::size_t{1} << 20;
inline constexpr std::size_t kEdgesIntoUnit = 128;
inline constexpr std::size_t kNameBytes = 128;
/// The graph together with its configuration.
inline constexpr std::size_t kPlanBytes = std::size_t{4} << 20;
/// What the inputs' `discover` returns, all together.
inline constexpr std::size_t kDiscoveryBytes = std::size_t{32} << 20;

/// What one task's `prepare` returns.
inline constexpr std::size_t kHandleBytes = std::size_t{8} << 20;
/// Distinct poison tuples between two checkpoints.
inline constexpr int kPoisonTuples = 1000;

/// Messages that one tuple descends from.
inline constexpr std::size_t kAnchoredMessages = 50000;
/// Unanswered messages of one task, however many a single callback emits.
inline constexpr std::size_t kPendingMessages = std::size_t{1} << 24;
inline constexpr std::size_t kMetricsPerTask = 256;

inline constexpr std::size_t kCacheKeyBytes = 1024;
inline constexpr std::size_t kCacheValueBytes = std::size_t{1} << 20;
/// Keys and values together, with 64 bytes more for each key.
inline constexpr std::size_t kCacheBytes = std::size_t{64} << 20;

/// The partitions that one task of a file output writes to between two checkpoints, or keeps open.
inline constexpr std::size_t kOpenPartitions = 10000;
/// The arguments of one call, and its result.
inline constexpr std::size_t kCallBytes = std::size_t{1} << 20;
/// The calls that wait for their answers, with 1 KiB more for each.
inline constexpr std::size_t kWaitingCallBytes = std::size_t{64} << 20;

/// The late tuples that one task keeps because nothing reads them.
inline constexpr std::uint64_t kKeptLateBytes = std::uint64_t{1} << 30;
/// The windows that one tuple is in.
inline constexpr std::int64_t kSlidesPerWindow = 1000000;

inline constexpr std::uint64_t kPackageBytes = std::uint64_t{1} << 30;
inline constexpr int kPackageFiles = 10000;
/// A submission through the HTTP API.
inline constexpr std::uint64_t kHttpUploadBytes = std::uint64_t{256} << 20;

}  // namespace millrace::limits
