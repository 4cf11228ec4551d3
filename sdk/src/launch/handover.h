#pragma once

#include <optional>

#include "client/console.h"
#include "client/master_client.h"
#include "client/package.h"
#include "launch/run_options.h"
#include "storage/savepoint.h"

namespace millrace {

/// The ways in which a program gives its topology to a master.
class Handover {
 public:
  /// `options` must outlive it.
  Handover(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options);

  /// Uploads what a new run needs, and returns the request that starts it.
  pb::Request prepare(MasterClient& master, Console& console) const;
  /// These two return the exit status. `errand` is the subject of an upgrade's.
  int upgrade(MasterClient& master, Console& console, const std::string& errand) const;
  int save(Console& console) const;

 private:
  void uploadPackage(MasterClient& master, Console& console) const;
  std::optional<Savepoint> openSavepoint() const;

  const RunOptions& options_;
  const OwnPackage package_;
  pb::Submission submission_;
};

}  // namespace millrace
