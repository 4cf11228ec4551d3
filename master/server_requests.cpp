// What the server does for each request about topologies and slaves, and what it answers.
#include "base/fail.h"
#include "control/view.h"
#include "master/server.h"

namespace millrace {

void Server::obey(pb::Request& request, Time now) {
  const auto answerWithStatus = [&](const std::string& topology) {
    request.set_status(std::string(core_.find(topology).id()));
  };
  if (request.has_submit()) {
    core_.submit(request.submit(), [&] { return stateDirectories_.open(request.submit()); }, now);
    answerWithStatus(request.submit().run_id());
  } else if (request.has_resume()) {
    const pb::Submission& submission = request.resume().submission();
    if (!submission.plan().state_dir().empty()) fail("a run with a state directory starts from that");
    core_.submit(submission, [&] { return startFrom(request.resume().savepoint(), submission.plan(), {}); }, now);
    answerWithStatus(submission.run_id());
  } else if (request.has_kill()) {
    Run& run = core_.find(request.kill().topology());
    if (!request.kill().savepoint()) run.lifecycle().releaseSavepoint();
    request.kill().savepoint() ? core_.stopWithSavepoint(run) : run.lifecycle().kill(request.kill().force());
    answerWithStatus(run.id());
  } else if (request.has_release_savepoint()) {
    core_.find(request.release_savepoint()).lifecycle().releaseSavepoint();
    answerWithStatus(request.release_savepoint());
  } else if (request.has_pause()) {
    core_.find(request.pause().topology()).lifecycle().pause(request.pause().pause());
    answerWithStatus(request.pause().topology());
  } else if (request.has_change()) {
    core_.change(request.change());
    answerWithStatus(request.change().topology());
  } else if (request.has_drain()) {
    core_.drain(request.drain());
    request.set_list_slaves(true);
  } else if (request.has_watch()) {
    Run& run = core_.find(request.watch().topology());
    request.mutable_watch()->set_topology(run.id());
    if (!request.watch().attached()) return;
    run.renewAttachment(now);
    output_.markDelivered(run.id(), request.watch().next_entry());
    if (output_.delivered(run.id()) >= output_.end(run.id())) run.lifecycle().setSubmitterBehind(false);
    for (const std::string& slave : receipts_.release(run.id(), output_.delivered(run.id()))) core_.address(slave);
  }
}

bool Server::tryToAnswer(const Waiter& waiter, Time now, pb::Reply& reply) {
  const pb::Request& request = waiter.request;
  if (request.has_status() || request.has_inspect()) {
    *reply.add_topologies() =
        core_.find(request.has_status() ? request.status() : request.inspect()).view(request.has_inspect());
  } else if (request.has_list_topologies()) {
    for (const Run& run : core_.runs()) *reply.add_topologies() = run.view();
  } else if (request.has_list_slaves()) {
    for (pb::SlaveView& slave : core_.slaves()) *reply.add_slaves() = std::move(slave);
  } else if (request.has_watch()) {
    const pb::WatchRequest& watch = request.watch();
    const Run& run = core_.find(watch.topology());
    const pb::RunRecord& record = run.lifecycle().record();
    const bool hasOutput = watch.want_output() && output_.end(run.id()) > watch.next_entry();
    const bool hasChanged = !watch.known_change().empty() && record.change().stage() == pb::Change::DONE;
    if (!hasOutput && !hasChanged && watch.known_state() == stateOf(record) && now < waiter.deadline) return false;
    *reply.add_topologies() = run.view();
    if (hasOutput) output_.read(run.id(), watch.next_entry(), reply);
  } else if (request.has_tap()) {
    Run& run = core_.find(request.tap().topology());
    run.monitor().tap(run.lifecycle(), request.tap(), now, reply);
  } else if (request.has_get_submission()) {
    *reply.mutable_submission() = core_.find(request.get_submission()).submission();
  } else if (request.has_get_savepoint()) {
    const Run& run = core_.find(request.get_savepoint());
    const Lifecycle& lifecycle = run.lifecycle();
    if (!lifecycle.isOver() || !lifecycle.record().keeps_savepoint())
      fail("the master has no savepoint of {}", run.name());
    *reply.mutable_savepoint() =
        savedRunOf(run.id(), run.submission().plan(), lifecycle.record(), lifecycle.discoveries());
    reply.mutable_savepoint()->set_is_savepoint(true);
  } else if (request.has_get_term()) {
    reply.set_term(term_);
  } else if (request.has_list_masters()) {
    reply.add_masters(advertised_.toString());
    for (std::string& standby : store_.standbys()) reply.add_masters(std::move(standby));
  } else if (request.has_get_web_access()) {
    *reply.mutable_web_access() = web_->access();
  } else {
    fail("the master does not know this request");
  }
  return true;
}

}  // namespace millrace
