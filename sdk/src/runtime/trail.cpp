#include "runtime/trail.h"

namespace millrace {

void Trail::Walker::show(const Activity* activity) {
  shown_ = activity;
  if (activity != nullptr && activity->tuple != nullptr && trail_.isOn()) {
    if (!turn_) turn_.lock();
    const pb::Failure failure = activity->describeFault("died", "the process ended without a report", {});
    trail_.leave_(&failure);
  } else if (turn_) {
    trail_.leave_(nullptr);
    turn_.unlock();
  }
}

}  // namespace millrace
