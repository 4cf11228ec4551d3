#include <iostream>

#include "base/fail.h"
#include "cli/commands.h"
#include "client/master_services.h"
#include "client/narrator.h"

namespace millrace::cli {
namespace {

pb::CacheResult call(const Arguments& arguments, bool write) {
  pb::CacheRequest request;
  request.set_key(arguments.words[0]);
  request.set_write(write);
  if (arguments.words.size() > 1) request.set_value(arguments.words[1]);
  request.set_compare(arguments.expected || arguments.expectsNone);
  if (arguments.expected) request.set_expected(*arguments.expected);
  MasterClient master(arguments.cluster);
  return callCache(master, std::move(request));
}

}  // namespace

int getFromCache(const Arguments& arguments) {
  const pb::CacheResult result = call(arguments, false);
  if (!result.has_value()) fail("the public cache has no key '{}'", arguments.words[0]);
  std::cout << result.value() << '\n';
  return exit_status::kSuccess;
}

int writeToCache(const Arguments& arguments) {
  if (!call(arguments, true).written())
    fail("'{}' does not have the expected value, so it was left as it is", arguments.words[0]);
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
