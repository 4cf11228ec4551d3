#pragma once

#include <millrace/topology_builder.h>

#include <optional>
#include <string>
#include <vector>

#include "proto/plan.pb.h"

namespace millrace {

/// Sets the plan's guarantee and what limits it. Returns the problems of a plan that asks for more than it can have.
std::vector<std::string> decideGuarantee(pb::Plan& plan, std::optional<Guarantee> chosen);

/// Such as `exactly-once`.
std::string nameOf(pb::Guarantee guarantee);
/// Throws for an unknown name.
Guarantee parseGuarantee(const std::string& name);

/// What `submit` tells the user.
std::string explainGuarantee(const pb::Plan& plan);

/// Whether checkpoints hold the units' state, and not only what is to be committed.
inline bool storesState(const pb::Plan& plan) { return plan.guarantee() != pb::NONE && plan.guarantee() != pb::RERUN; }

/// Whether a restart takes some input back to its position in a checkpoint.
bool rewindsInputs(const pb::Plan& plan);

/// Whether an acked tuple's effects could still be undone by a failure, so that inputs hear of the ack only after a
/// checkpoint.
bool defersAcks(const pb::Plan& plan);

}  // namespace millrace
