#pragma once

#include <cstdint>

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "proto/run.pb.h"

namespace millrace {

/// Where one run's checkpoints keep their pieces. For any thread. An object never changes, and only the run's owner,
/// the master or a local run, removes one.
class PieceStore {
 public:
  virtual ~PieceStore() = default;
  /// The object is durable when this returns.
  virtual void put(const std::string& object, std::string_view bytes) = 0;
  virtual std::string get(const std::string& object) = 0;
  /// Makes calls that are waiting, and later ones, throw.
  virtual void cancel() {}
};

std::string pieceObject(std::uint64_t checkpoint, std::uint32_t attempt, std::uint32_t task, std::size_t state);
bool isPieceObject(std::string_view name);

/// The folder of the cluster's storage for one run's pieces.
inline std::string checkpointFolder(const std::string& runId) { return "checkpoints/" + runId; }

/// Where a run and those that resume it keep their late tuples, in objects that are named as pieces are.
inline std::string lateFolder(const std::string& lineage) { return "late/" + lineage; }

/// Tells the objects that a run can do without, once its record is stored. It stays right however late it is applied.
class PieceSweep {
 public:
  explicit PieceSweep(const pb::RunRecord& record);

  bool isGarbage(const std::string& object) const;
  void clean(const fs::path& directory) const;

 private:
  std::uint64_t published_;
  std::uint32_t attempt_;
  /// The checksums of their names, sorted. A collision would only keep an object.
  std::vector<std::uint64_t> needed_;
};

class DirectoryPieceStore final : public PieceStore {
 public:
  /// Without `durable` nothing is synced, for pieces that need not outlive the process.
  DirectoryPieceStore(fs::path directory, bool durable, bool makesDirectory = false)
      : directory_(std::move(directory)), durable_(durable), makesDirectory_(makesDirectory) {}

  const fs::path& directory() const { return directory_; }

  void put(const std::string& object, std::string_view bytes) override;
  std::string get(const std::string& object) override { return readFile(directory_ / object); }

 private:
  fs::path directory_;
  bool durable_;
  bool makesDirectory_;
};

}  // namespace millrace
